"""A test that takes `page` runs in each browser, on a desktop's screen and on a phone's."""

from contextlib import closing

import pytest

SETUPS = ["chromium-desktop", "chromium-phone", "firefox-desktop", "firefox-phone"]


@pytest.fixture(scope="session")
def browsers(tmp_path_factory):
    """Gives a browser's page by name. Each is started once, when it is first wanted."""
    from tests.browser import launch
    from tests.browser.page import Page

    pages = {}
    with closing(launch.DeadEnd()) as proxy:

        def page_of(name):
            if name not in pages:
                home = tmp_path_factory.mktemp(name)
                pages[name] = Page(getattr(launch, name)(home, proxy), home / "saved")
            return pages[name]

        yield page_of
        for page in pages.values():
            page.driver.quit()


@pytest.fixture(params=SETUPS)
def page(request, browsers):
    """It fails if a script raised an error, or the page asked for anything from elsewhere."""
    from tests.browser.page import DESKTOP, PHONE

    name, screen = request.param.split("-")
    own = browsers(name)
    own.use_screen({"desktop": DESKTOP, "phone": PHONE}[screen])
    own.use_scheme("light")
    own.errors.clear()
    yield own
    errors = list(own.errors)
    foreign = own.js("""return performance.getEntriesByType("resource").map((each) => each.name)
        .filter((name) => /^http/.test(name) && !name.startsWith(location.origin))""")
    own.open("about:blank")
    assert errors == [], errors
    assert foreign == [], foreign
