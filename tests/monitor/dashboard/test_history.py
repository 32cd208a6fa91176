"""The pages that look back, in real browsers, and the answers behind them."""

import io

import pytest
from PIL import Image
from selenium.webdriver import Keys

from monitor.models.translation import translation_of
from monitor.settings import Settings
from tests.monitor.dashboard.filling import MARKUP, csv_rows, fill_garden
from tests.support import request

# Words of a bird's name that lie on two lines.
BROKEN_WORDS = r"""
    return [...document.querySelectorAll(".bird a, .hours .name:not(:empty)")].flatMap(({ firstChild: text }) =>
        [...text.data.matchAll(/\p{L}+/gu)].filter((word) => {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
        }).map(String))"""


@pytest.fixture
def garden(served):
    with served.store.transaction() as db:
        fill_garden(db)
    return served()


def contrast(cell):
    """Of the luminance at a cell's centre, as it is painted, with white."""
    picture = Image.open(io.BytesIO(cell.screenshot_as_png)).convert("L")
    grey = picture.getpixel((picture.width // 2, picture.height // 2)) / 255
    return 1.05 / (grey**2.2 + 0.05)


def settled(page):
    page.gone("main[aria-busy=true]")


def type_date(page, name, digits):
    page.js("arguments[0].focus()", page.find(f"[name={name}]"))
    page.press(digits)


def check_page(page):
    settled(page)
    assert page.js(BROKEN_WORDS) == []
    assert not page.all('img[src="x"], a[href="x"]')
    page.check_accessibility()


def look_at_day(page):
    page.find("h1", "May 2, 2025")  # the last with data
    page.find(".empty", "listened, and named no bird")
    page.click("button", "→")
    page.find(".empty", "was not listening")
    type_date(page, "day", "05012025")
    page.find("h1", "May 1, 2025")
    assert len(page.all(".hours .name")) == 45
    assert contrast(page.find(".heard[title^='Great Tit']")) > 3
    page.find(".hours .name", MARKUP)
    page.find(".bird", MARKUP)
    page.type("[name=min_confidence]", "95")
    page.find(".empty", "Nothing matches these filters")
    page.type("[name=min_confidence]", "80")
    page.find(".lede", "18 detections")
    check_page(page)
    assert [row["detections"] for row in csv_rows(page.download("a[href*='csv=species']"))] == [
        "18"
    ]


def look_at_detections(page):
    page.click("td a", "18")
    page.find("h2", "18 detections")
    page.find("time", "May 1, 2025")
    page.type("[name=min_confidence]", "800")
    page.find(".field:has([name=min_confidence][aria-invalid]) .problem", "from 0 to 100")
    check_page(page)
    page.press(Keys.BACKSPACE * 3, "50")
    assert len(csv_rows(page.download("a", "Download CSV"))) == 120
    page.find(".pager", "1 to 100 of 120")
    page.click(".scroll + .pager a", "Older")
    page.find(".pager", "101 to 120 of 120")
    assert page.js("return scrollY") == 0
    page.click(".pager a", "Newer")
    page.find(".pager", "1 to 100 of 120")
    type_date(page, "time_from", "0730A")
    page.find("h2", "30 detections")
    page.type("[name=sunrise_to]", "70")
    page.find("h2", "10 detections")
    type_date(page, "since", "05022025")
    page.find(".empty", "From is later than To")


def look_at_season_and_species(page, home):
    page.click("nav a", "Season")
    page.find("h1", "2025")
    assert page.texts(".month .level-4") == ["1"]
    assert page.texts(".month .silent") == ["2"]
    page.choose("[name=source]", "mic")
    page.find(".lede", "120 detections in 3 hours")
    check_page(page)
    page.click(".month a", "1")
    page.find("h1", "May 1, 2025")
    page.find(".lede", "120 detections")
    page.click(".heard[title*='from 07:00: 60 detections']")
    page.find("h2", "60 detections")
    page.open(f"{home}#season?year=2023")
    page.find(".lede", "1 detection with effort unknown")
    assert page.texts(".month .imported") == ["1"]
    page.open(f"{home}#season?year=2024")
    page.find("h1", "2024")
    page.click(".bird a", "Blackbird")
    page.find("h2", "Through 2024")
    page.find(".lede", "121 detections")
    page.find(".bars div[title^='Jul 5, 2024: 1 detection'] b")
    check_page(page)
    page.choose("[name=species]", "All")
    page.find(".lede", "45 species")
    assert page.js(BROKEN_WORDS) == []
    page.open(f"{home}#detections?species=Strix+aluco")
    page.find(".empty", "Nothing matches")
    assert page.js("return document.querySelector('[name=species]').value") == "Strix aluco"
    page.open(f"{home}#day?station=gardn")
    page.find(".empty", "no station called “gardn”")
    page.choose("#station", "garden")
    page.find("h1", "May 2, 2025")


def test_filters_counts_links_and_downloads_agree(garden, page):
    home = f"http://127.0.0.1:{garden}/"
    page.open(f"{home}#day")
    look_at_day(page)
    look_at_detections(page)
    look_at_season_and_species(page, home)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("", 164),
        ("min_confidence=0.8", 18),
        ("source=pond", 44),
        ("source=mic&min_confidence=0.65&species=Turdus+merula", 18),
        ("species=Strix+aluco", 0),
    ],
)
def test_every_answer_counts_alike(garden, filters, expected):
    def summed(path, name):
        content = request(garden, f"/api/{path}&{filters}&csv={name}")[1]
        return sum(int(row.get("detections", 1)) for row in csv_rows(content))

    listed = "detections?since=2025-01-01&until=2025-12-31"
    assert {
        summed("day?day=2025-05-01", "hours"),
        summed("day?day=2025-05-01", "species"),
        summed("season?year=2025", "days"),
        summed("season?year=2025", "species"),
        summed(listed, "detections"),
        request(garden, f"/api/{listed}&{filters}&totals=true")[1]["total"],
    } == {expected}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("time_from=06:10&time_to=06:15", 5),
        ("time_to=06:01", 1),
        ("time_from=22:00&time_to=06:02", 46),
        ("sunrise_from=-10&sunrise_to=0", 10),
        ("sunrise_from=0", 90),
        ("sunrise_from=-480&sunrise_to=-420", 44),  # before the next day's
    ],
)
def test_detections_are_filtered_by_the_clock_and_the_sun(garden, filters, expected):
    answer = request(garden, f"/api/detections?since=2025-01-01&totals=true&{filters}")[1]
    assert answer["total"] == len(answer["detections"]) == expected


def test_pages_lead_both_ways_through_equal_times(garden):
    def ask(before):
        return request(garden, f"/api/detections?limit=20&totals=true&before={before or ''}")[1]

    pages = [ask(None)]
    while pages[-1]["newer"] + 20 < 166:
        pages.append(ask(pages[-1]["detections"][-1]["cursor"]))
    assert len({row["id"] for each in pages for row in each["detections"]}) == 166
    assert [ask(each["newer_before"]) for each in pages[1:]] == pages[:-1]


def test_a_filter_makes_no_species_new(garden):
    answer = request(garden, "/api/season?year=2025&min_confidence=0.8")[1]
    assert [row["is_new"] for row in answer["species"]] == [False]


def test_names_are_in_the_users_language(served, garden, languages):
    served.store.translation = translation_of(Settings(language="de"))
    for path in ("day?day=2025-05-01", "season", "detections", "choices", "species"):
        content = str(request(garden, f"/api/{path}")[1])
        assert "Amsel" in content
        assert "Blackbird" not in content


def test_imported_history_has_no_known_effort(garden):
    def efforts(path, name):
        return [row["listened_s"] for row in request(garden, f"/api/{path}")[1][name]]

    assert efforts("day?day=2023-05-01", "hours") == [None] * 24
    assert efforts("day?day=2023-05-01&source=mic", "hours") == [0] * 24
    assert efforts("season?year=2023", "days").count(None) == 1
    assert efforts("species?species=Parus+major", "hours") == [None] * 24
    assert request(garden, "/api/choices")[1]["sources"] == ["birdnet-pi", "mic", "pond"]
