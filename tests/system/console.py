"""The console in headless Chromium, used as a person would: by what things are called, with real clicks and drags.

With $WEIR_SCREENSHOTS set to a folder, `look` saves the page there at desktop and phone width, light and dark.
"""

import contextlib
import os
from pathlib import Path

from selenium.common.exceptions import ElementClickInterceptedException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import browser
import harness

SIZES = {"desktop": (1360, 850), "phone": (390, 800)}
FIND = """
const [selector, name, within] = arguments;
const root = within ?? [...document.querySelectorAll("dialog[open]")].pop() ?? document;
const names = (each) => [each.getAttribute("aria-label"), each.labels?.[0]?.textContent, each.textContent];
return [...root.querySelectorAll(selector)].find((each) => each.checkVisibility() && !each.disabled &&
    !each.hasAttribute("aria-busy") && (name === null || names(each).some((text) => text?.trim() === name))) ?? null;
"""


class ConsoleTest(browser.ChromiumTest):
    server_options = ()

    def setUp(self):
        super().setUp()
        self.server = self.start_server(*self.server_options)
        self.resize("desktop")

    def tearDown(self):
        """Fails if the page had an uncaught error, or did what its policy forbids."""
        log = self.driver.get_log("browser")
        self.driver.get("about:blank")
        self.assertEqual([entry["message"] for entry in log if entry["source"] == "security" or
                          entry["source"] == "javascript" and entry["level"] == "SEVERE"], [])

    def resize(self, size):
        width, height = SIZES[size]
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def open(self, address=""):
        self.driver.get(f"http://{harness.HOST}:{self.server.http_port}/#/{address}")

    def find(self, selector, name=None, within=None):
        """Waits for a visible element with this label or text: in the top dialog, if one is open."""
        return harness.wait_until(lambda: self.driver.execute_script(FIND, selector, name, within),
                                  f"{selector} {name or ''}")

    def act(self, action, what):
        """Does it again if the page redrew or covered its element first."""
        def done():
            with contextlib.suppress(StaleElementReferenceException, ElementClickInterceptedException):
                action()
                return True
        harness.wait_until(done, what)

    def click(self, name, within=None):
        self.act(lambda: self.find("button, a, summary, input, [role=button]", name, within).click(),
                 f"a click on {name}")

    def fill(self, label, value, within=None):
        """Types into a field, or chooses what a list shows as `value`."""
        def enter():
            control = self.find("input, textarea, select", label, within)
            if control.tag_name == "select":
                Select(control).select_by_visible_text(value)
            else:
                control.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, value)
        self.act(enter, f"the field {label}")

    def drag(self, element, to, x=0, y=0):
        """From the middle of one element to this far from the middle of another."""
        (ActionChains(self.driver, duration=0).click_and_hold(element).move_by_offset(6, 6)
         .move_to_element_with_offset(to, x, y).release().perform())

    def text(self, selector="body"):
        return self.js("return [...document.querySelectorAll(args[0])].map((each) => each.innerText).join('\\n')",
                       selector)

    def wait_for_text(self, words, selector="body"):
        try:
            harness.wait_until(lambda: words in self.text(selector))
        except AssertionError:
            self.fail(f"{selector} never showed {words!r}, but:\n{self.text(selector)[:2000]}")

    def look(self, name):
        """Fails if the page is wider than a phone."""
        folder = os.environ.get("WEIR_SCREENSHOTS")
        for size in reversed(SIZES):
            self.resize(size)
            self.wait_for_js("document.documentElement.scrollWidth <= innerWidth")
            for theme in ("dark", "light") if folder else ():
                self.js("document.documentElement.dataset.theme = args[0]; dispatchEvent(new Event('theme'));"
                        "for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame)", theme)
                self.driver.save_screenshot(str(Path(folder) / f"{name}-{size}-{theme}.png"))
