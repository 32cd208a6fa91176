"""A page as a user meets it: real keys, a real pointer, and checks that wait."""

import time
from contextlib import contextmanager
from importlib.resources import files
from typing import NamedTuple

from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.select import Select

PATIENCE_S = 60
AXE = files("axe_selenium_python") / "node_modules/axe-core/axe.min.js"
COLOUR_RULES = ["color-contrast", "link-in-text-block"]  # all that the dark scheme can change
VISIBLE = """
    const [selector, text] = arguments;
    const visible = [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
    const words = (node) => node.innerText || node.textContent;
    const found = visible.filter((node) => words(node).includes(text));"""
# A pointer meets what has been painted, so this waits until the element has stood still for a frame.
BRING_INTO_VIEW = """
    const [node] = arguments;
    const place = () => JSON.stringify(node.getBoundingClientRect());
    const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return (async () => {
        let before;
        while (before !== place()) {
            before = place();
            node.scrollIntoView({ block: "center" });
            await frame();
        }
    })();"""
RUN_AXE = """
    return axe.run({ resultTypes: ["violations"], preload: false, ...arguments[0] }).then(({ violations }) => violations
        .filter((each) => ["serious", "critical"].includes(each.impact))
        .flatMap((each) => each.nodes.map((node) => `${each.id}: ${node.html} ${node.failureSummary}`)))"""


class Screen(NamedTuple):
    width: int
    height: int
    pointer: str


DESKTOP = Screen(1200, 800, "mouse")
PHONE = Screen(320, 640, "touch")


class Page:
    """Elements are given as a CSS selector, and optionally some text that they show."""

    def __init__(self, driver, saved):
        self.driver = driver
        self.errors = []
        self.screen = None
        self._saved = saved
        self._tab = driver.current_window_handle
        driver.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))

    def use_screen(self, screen):
        self.screen = screen
        size = {"width": screen.width, "height": screen.height}
        self.driver.browsing_context.set_viewport(self._tab, size)

    def use_scheme(self, scheme):
        """`light` or `dark`, as the system's own setting."""
        if self.driver.name == "firefox":
            with self.driver.context("chrome"):
                setting = "layout.css.prefers-color-scheme.content-override"
                self.js("Services.prefs.setIntPref(...arguments)", setting, int(scheme == "light"))
        else:
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.wait(lambda: self.js(f"return matchMedia('(prefers-color-scheme: {scheme})').matches"))

    @contextmanager
    def password(self, password):
        """Answers the browser's prompts, or with None cancels them. Gives the list of prompts."""
        prompts = []

        def answer(prompt):
            prompts.append(prompt)
            if password is None:
                prompt.cancel()
            else:
                prompt.provide_credentials("anyone", password)

        handler = self.driver.network.add_authentication_handler(answer)
        yield prompts
        self.driver.network.remove_authentication_handler(handler)

    def open(self, url):
        """Through BiDi, since Chromium's classic commands would hold up a prompt's answer."""
        self.driver.browsing_context.navigate(self._tab, url, "complete")

    def js(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    @property
    def address(self):
        """What follows `#`."""
        return self.js("return location.hash.slice(1)")

    def wait(self, condition, what="the condition"):
        """The condition's first true value."""
        deadline = time.monotonic() + PATIENCE_S
        pause_s = 0.1
        while not (value := condition()):
            assert time.monotonic() < deadline, f"never met: {what}\n{self.texts('body')[0]}"
            assert not self.errors
            time.sleep(pause_s)
            pause_s = min(1.5 * pause_s, 0.6)  # each look costs the browser work
        return value

    def all(self, selector, text=""):
        """The visible elements as they are now."""
        return self.js(f"{VISIBLE} return found", selector, text)

    def texts(self, selector):
        return self.js(f"{VISIBLE} return found.map(words)", selector, "")

    def find(self, selector, text=""):
        """Waits for it to show, and gives the first."""
        return self.wait(lambda: self.all(selector, text), f"{selector} shows {text!r}")[0]

    def gone(self, selector, text=""):
        self.wait(lambda: not self.all(selector, text), f"no {selector} shows {text!r}")

    def click(self, selector, text="", *, times=1, offset=(0, 0)):
        """With a mouse on a desktop, and a finger on a phone. `offset` is from its centre."""

        def attempt():
            pointer = PointerInput(self.screen.pointer, self.screen.pointer)
            actions = ActionBuilder(self.driver, mouse=pointer, duration=0)
            try:
                element = self.find(selector, text)
                self.js(BRING_INTO_VIEW, element)
                actions.pointer_action.move_to(element, *offset)
                for _ in range(times):
                    actions.pointer_action.pointer_down().pointer_up()
                actions.perform()
            except StaleElementReferenceException:
                return False
            return True

        self.wait(attempt)

    def press(self, *keys):
        """To whatever has the focus. Each is some text, or one of Selenium's `Keys`."""
        ActionChains(self.driver).send_keys(*keys).perform()

    def hold(self, key, repeats=5):
        """Keeps a key down until it has repeated."""
        actions = ActionChains(self.driver)
        for _ in range(1 + repeats):
            actions.key_down(key)
        actions.key_up(key).perform()

    def type(self, selector, *keys):
        """Clicks a text field, and types over what it holds."""
        self.click(selector)
        select_all = ActionChains(self.driver).key_down(Keys.CONTROL).send_keys("a")
        select_all.key_up(Keys.CONTROL).send_keys(Keys.BACKSPACE, *keys).perform()

    def choose(self, selector, option):
        Select(self.find(selector)).select_by_visible_text(option)

    def download(self, selector, text=""):
        """Clicks a link, and gives the bytes that the browser saved."""

        def finished():
            saved = list(self._saved.glob("*"))
            is_whole = len(saved) == 1 and saved[0].suffix not in ("", ".part", ".crdownload")
            is_named = is_whole and not saved[0].name.startswith(".")
            return is_named and saved[0].stat().st_size and saved[0]

        for earlier in self._saved.glob("*"):
            earlier.unlink()
        self.click(selector, text)
        path = self.wait(finished, f"one file is saved in {self._saved}")
        return path.read_bytes()

    def check_accessibility(self):
        """Nothing is wider than the screen, and axe-core finds nothing serious, light or dark.

        That is slow, so each browser does it for one of the screens.
        """
        assert self.js("return document.body.scrollWidth <= document.body.clientWidth"), (
            self.address
        )
        if (self.driver.name == "firefox") != (self.screen == PHONE):
            return
        if self.js("return !window.axe"):
            self.js(AXE.read_text())
        for scheme, options in (("dark", {"runOnly": COLOUR_RULES}), ("light", {})):
            self.use_scheme(scheme)
            findings = self.js(RUN_AXE, options)
            assert not findings, f"{self.address}, {scheme}: {findings[:5]}"
