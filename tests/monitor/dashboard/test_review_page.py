"""The Review page in real browsers: with keys on a desktop, and with taps on a phone."""

import csv
import io
import threading
import zipfile

import pytest
from selenium.webdriver import ActionChains, Keys

from monitor.dashboard import reviews
from monitor.store.database import StoreUnavailable
from tests.browser.page import PHONE
from tests.monitor.dashboard.reviewing import BLACKBIRD, ReviewedStation

CLIPS = 26
LONG_NAME = "Abyssinian Long-winged White-throated Ground-Thrush of the High Forest"
NUMBERS = "return [...document.querySelectorAll(arguments[0])].map((clip) => clip.dataset.id)"


class Disk:
    """Stands between a verdict and the store, to hold it up or to fail it."""

    def __init__(self, monkeypatch):
        self.is_full = False
        self.is_ready = threading.Event()
        self.is_ready.set()
        store_review = reviews.store_review

        def hindered(*arguments):
            self.is_ready.wait(60)
            if self.is_full:
                raise StoreUnavailable("the disk is full")
            return store_review(*arguments)

        monkeypatch.setattr(reviews, "store_review", hindered)


class Reviewer:
    def __init__(self, page, garden, disk):
        self.page = page
        self.garden = garden
        self.disk = disk
        page.open(f"http://127.0.0.1:{garden.port}/#review")
        page.find(".clip")
        self.batch = self.numbers()

    def numbers(self, selector=".clip"):
        return [int(each, 16) for each in self.page.js(NUMBERS, selector)]

    def card(self, place):
        return f".clip[data-id='{self.batch[place]:032x}']"

    def sees(self, verdicts, current=None):
        """The store has just these verdicts, by place in the first batch, and the page agrees."""
        wanted = {self.batch[place]: verdict for place, verdict in verdicts.items()}

        def is_shown():
            on_screen = set(wanted) & set(self.numbers())
            is_current = current is None or self.numbers(".clip[aria-current=true]") == [
                self.batch[current]
            ]
            is_marked = set(self.numbers(".clip[data-verdict]")) == on_screen
            return self.garden.verdicts() == wanted and is_marked and is_current

        self.page.wait(is_shown, f"{wanted} with {current} current")

    def tap(self, *target, **options):
        """Not so soon after the last that it is half of a double tap."""
        self.page.wait(
            lambda: self.page.js("return performance.now() - (window.tapped ?? -999) > 550")
        )
        self.page.click(*target, **options)
        self.page.js("window.tapped = performance.now()")


def judge_by_keys(user):
    page = user.page
    user.disk.is_ready.clear()
    page.press("c", "x", "u")  # all before the server has answered
    unanswered = user.numbers(".clip[aria-current=true], .clip[data-verdict]")
    user.disk.is_ready.set()
    assert unanswered == user.batch[:1]
    page.find(".said", "Undone: Eurasian Blackbird: confirmed")
    user.sees({}, current=0)

    ActionChains(page.driver).key_down("c").perform()
    user.sees({0: "confirmed"}, current=1)
    page.hold("c")  # it is still down, and repeats now that the next clip is current
    user.disk.is_full = True
    page.press("x")
    page.find(".said.problem", "Not saved: the disk is full")
    user.sees({0: "confirmed"}, current=1)
    user.disk.is_full = False

    page.press("r", "Graet Tit", Keys.ENTER)
    page.find("dialog .problem", "did you mean 'Great Tit'")
    assert page.js("return !document.querySelector('audio').src")  # Enter did not press Play
    page.press(Keys.BACKSPACE * 7, "eat", Keys.ARROW_DOWN, Keys.ENTER)
    user.sees({0: "confirmed", 1: "relabelled"}, current=2)
    page.find(f"{user.card(1)} .given", "Relabelled as Great Tit")

    page.js("document.querySelector('[name=species]').focus()")
    page.press("g", "q")
    kept = {0: "confirmed", 1: "relabelled", 2: "unsure"}
    user.sees(kept, current=3)
    assert "species" not in page.address

    page.press("a", "b")
    user.sees(dict.fromkeys(range(12), "no_bird"))
    page.press("n")
    page.wait(lambda: not set(user.numbers()) & set(user.batch), "other clips")
    page.press("u")
    page.find(".said", "Undone: 12 clips")
    user.sees(kept, current=0)

    page.js("scrollTo(0, document.body.scrollHeight)")
    page.press("x")  # of a clip that is off the screen
    page.wait(lambda: page.js("return scrollY < 600"), "the current clip in view")
    user.sees(kept, current=0)


def judge_by_taps(user):
    page = user.page
    user.tap(f"{user.card(0)} [data-gives=rejected]", times=2)
    user.sees({0: "rejected"}, current=0)
    assert page.js(
        """const clip = document.querySelector(arguments[0]).getBoundingClientRect();
           return clip.height < document.querySelector(".bar").getBoundingClientRect().top""",
        user.card(0),
    )
    page.click(f"{user.card(1)} .tick")
    page.click(f"{user.card(2)} .tick")
    page.click(".bulk [data-gives=no_bird]", times=2)
    user.sees({0: "rejected", 1: "no_bird", 2: "no_bird"})
    user.tap(".bar button", "Undo")
    user.sees({0: "rejected"}, current=1)

    user.tap(f"{user.card(1)} [data-gives=relabelled]")
    page.find("dialog input")
    page.press("Car noise", Keys.ENTER)
    page.find("dialog .problem", "is not known")
    user.tap("dialog button", "New species")
    page.find("[name=scientific]")
    page.press("Geokichla piaggiae", Keys.TAB, LONG_NAME)
    page.check_accessibility()
    user.tap("dialog button", "Add and relabel")
    user.sees({0: "rejected", 1: "relabelled"}, current=1)
    assert page.find(f"{user.card(1)} .bird a").size["height"] < 50

    user.tap(".bar button", "Next clips")
    page.wait(lambda: not set(user.numbers()) & set(user.batch), "other clips")


def change_an_earlier_verdict(user):
    page = user.page
    page.choose("[name=verdict]", "Relabelled")
    page.wait(lambda: user.numbers() == [user.batch[1]], "the relabelled clip")
    user.tap(".clip [data-gives=confirmed]")
    page.find(".given", "Confirmed")
    assert user.garden.verdicts()[user.batch[1]] == "confirmed"
    user.tap(".clip .clear")
    page.find(".given", "Not reviewed")
    assert user.batch[1] not in user.garden.verdicts()


def filter_while_a_clip_plays(user):
    page = user.page
    page.choose("[name=verdict]", "To review")
    page.find(".progress", "0 of 12")
    page.js("document.querySelector('audio').loop = true")  # however slow the machine is
    page.click(".clip button.play")
    page.find(".playhead")
    page.type("[name=min_confidence]", "800")
    page.find(".field .problem", "from 0 to 100")
    page.press(Keys.BACKSPACE)
    table = page.download("a[download]", "Download CSV").decode()
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [int(row["id"], 16) for row in rows] == user.numbers()
    assert 0 < len(rows) < 12
    assert page.js("return document.querySelector('[name=min_confidence]').value") == "80"
    assert page.js("const own = document.querySelector('audio'); return !own.paused && !own.error")
    page.js("document.querySelector('audio').pause()")


def set_a_threshold_and_take_it_back(user):
    page, garden = user.page, user.garden
    page.find(".precision", "Too few reviews")
    garden.judge(range(8), "rejected")
    garden.judge(range(8, CLIPS), "confirmed")
    page.type("[name=precision]", "85")
    page.find(".precision", "95% interval")
    assert page.js("return document.activeElement.value") == "85"
    page.check_accessibility()
    user.tap("button.apply")
    page.find(".precision", "In force")
    assert garden.thresholds.read_text().startswith("# Spring\nTurdus merula, 0.")
    user.tap(*(["button.remove"] if page.screen is PHONE else [".bar button", "Undo"]))
    page.find("button.apply")
    assert garden.thresholds.read_text() == "# Spring\n"

    archive = zipfile.ZipFile(io.BytesIO(page.download("a[download]", "training set")))
    assert len(archive.namelist()) == 1 + 6  # the table, and the clips from 80 %


@pytest.fixture
def garden(store, toy):
    (store.folder / "thresholds.csv").write_text("# Spring\n")
    own = ReviewedStation(store, toy)
    for number in range(CLIPS):
        own.hear(number, (BLACKBIRD, 0.405 + number / 50))
    return own


def test_a_review_from_the_first_clip_to_a_threshold(page, garden, monkeypatch):
    user = Reviewer(page, garden, Disk(monkeypatch))
    if page.screen is PHONE:
        judge_by_taps(user)
    else:
        judge_by_keys(user)
    change_an_earlier_verdict(user)
    filter_while_a_clip_plays(user)
    set_a_threshold_and_take_it_back(user)
