"""Members of the shipped recipes, from random weights, so that nothing is downloaded."""

from train.cli.plan import make_plan
from train.recipe import Recipe, merged, recipe_tree

# By kind of network: a recipe, and one of its members.
KINDS = {
    "CBRNN": ("adavanne", "adavanne-a"),
    "Fazekas": ("fazekas", "fazekas-256"),
    "MobileNetV2": ("starter", "small-a"),
    "InceptionV3": ("lasseck-m1", "m1"),
}
ALONE = {"fold": 0, "starts_from": None, "teaching": {"teachers": []}}
# With --small, InceptionV3 reads the least spectrogram that it can, without its auxiliary head.
SMALL_INCEPTION = {"front_end": {"resize": [75, 75]}, "network": {"auxiliary_weight": 0}}
TINY_NETWORK = merged(SMALL_INCEPTION, {"network": {"name": "test_resnet"}})


def member_tree(recipe, name, *changes):
    tree = next(each for each in recipe_tree(recipe)["members"] if each["name"] == name)
    for change in (ALONE, {"network": {"pretrained": False}}, *changes):
        tree = merged(tree, change)
    return tree


def kind_tree(kind, *changes, small=False):
    smaller = SMALL_INCEPTION if small and kind == "InceptionV3" else {}
    return member_tree(*KINDS[kind], smaller, *changes)


def recipe_of(trees):
    return {"folds": 3, "min_recordings": 2, "members": trees}


def plan_of(bench, trees):
    recipe = Recipe.model_validate(recipe_of(trees))
    return make_plan(recipe, [bench.data / "birds.csv"], [bench.data / "noise.csv"])
