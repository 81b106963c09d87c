"""The console's frame, and how its files are served."""

import console


class Frame(console.ConsoleTest):
    def test_the_policy_stops_markup_and_other_hosts(self):
        self.open("nowhere")
        self.wait_for_text("There is no such page")
        self.look("frame")
        self.assertEqual(self.js("try { document.body.innerHTML = '<b>x</b>' } catch (error) { return error.name }"),
                         "TypeError")
        self.driver.get_log("browser")
        for path in ("/", "/console/main.js", "/console/logo.svg"):
            policy = self.server.http("GET", path).headers["Content-Security-Policy"]
            self.assertIn("default-src 'none'", policy)
            self.assertNotIn("unsafe", policy)
        self.assert_error(self.server.http("GET", "/console/../weir.db").error(), "not_found")

    def test_the_theme_is_kept(self):
        self.open("nowhere")
        self.click("Switch between light and dark")
        self.driver.refresh()
        self.wait_for_js("document.documentElement.dataset.theme === 'dark'")
