"""The console's sign-in and its page Users, and weir.js with a token."""

from selenium.webdriver import Keys

import console
import users

PASSWORD = "correct horse"
MARKUP = "<script>alert(1)</script>"


class Users(users.WithUsers, console.ConsoleTest):
    def choose_password(self, label, password):
        self.fill(label, password)
        self.fill(f"{label} again", password)

    def sign_in(self, name, password):
        self.fill("User name", name)
        self.fill("Password", password + Keys.ENTER)

    def take_secret(self, label):
        secret = self.find("input.secret", label).get_attribute("value")
        self.click("Close")
        return secret

    def test_an_admin_invites_a_reader_who_is_refused_a_write(self):
        self.server.sql("CREATE TABLE t (v); INSERT INTO t VALUES ('kept')")
        self.open("users")
        self.find("button", "Make the first admin")
        self.look("users-open")
        self.click("Make the first admin")
        self.fill("User name", "root")
        self.choose_password("Password", PASSWORD)
        self.click("Make the admin")
        self.click("Add a user")
        self.fill("User name", "sensors")
        self.click("Add")
        self.sql(self.take_secret("Token"), "UPDATE t SET v = 'still kept'").ok()
        self.click("Invite someone")
        self.fill("For whom", MARKUP)
        self.click("Make the link")
        invitation = self.take_secret("Link")
        self.wait_for_text(MARKUP, "tbody")
        self.look("users")
        self.click("Sign out")
        self.find("input", "Password")

        self.driver.get(invitation)
        self.find("button", "Create my account")
        self.look("join")
        self.fill("User name", "reader")
        self.choose_password("Password", PASSWORD)
        self.click("Create my account")
        self.click("reader")
        self.click("Change password")
        self.fill("Current password", PASSWORD)
        self.choose_password("New password", "another one")
        self.click("Change password")
        self.wait_for_text("Your password is changed")
        self.click("Sign out")
        self.sign_in("reader", PASSWORD)
        self.wait_for_text("user name or password is wrong")
        self.look("sign-in")
        self.sign_in("reader", "another one")
        self.click("Query")
        self.assertNotIn("Users", self.text("nav"))
        self.fill("SQL", "DELETE FROM t")
        self.click("Run")
        self.wait_for_text("this needs the role write")
        self.fill("SQL", "SELECT v FROM t")
        self.click("Run")
        self.wait_for_text("still kept", "tbody")

        self.call(users.basic("root", PASSWORD), "DELETE", "/v1/users/reader").ok()
        self.wait_for_text("Sign in", "h1")
        self.assertNotIn("still kept", self.text())

    def test_a_token_serves_the_console_and_weir_js_until_it_is_revoked(self):
        self.add_users("read", "write")
        self.open("users")
        self.click("With a token")
        wrong = self.js("""
            const { connect } = await import("./weir.js");
            await connect({ token: args[0] }).sql("SELECT 1");
            return connect({ token: "wrong" }).sql("SELECT 1").catch((error) => [error.code, error.outcomeUnknown])
        """, self.tokens["read"])
        self.assertEqual(wrong, ["denied", False])
        self.fill("Token", self.tokens["admin"] + Keys.ENTER)
        self.click("Change the role of admin")
        self.fill("Role", "Read: sees data and dashboards")
        self.click("Save")
        self.wait_for_text("is the last admin", "dialog")
        self.click("Cancel")
        self.js("""window.client = (await import("./weir.js")).connect({ token: args[0] });
                   window.rows = client.watch("SELECT 1"); await client.sql("SELECT 1")""", self.tokens["read"])
        self.click(f"Revoke the token {self.call('admin', 'GET', '/v1/tokens').ok()[1]['id']} of read")
        self.click("Revoke")
        self.wait_for_js("client.error?.code === 'denied' && rows.error?.code === 'denied' && !client.connected")

        self.click("Sign out")
        self.click("With a token")
        self.fill("Token", self.tokens["write"] + Keys.ENTER)
        self.sql(self.tokens["admin"], "CREATE TABLE sales (item TEXT)").ok()
        self.click("Sources")
        self.find("button", "Choose a file")
        file = self.write_file("sales.csv", "item,price\ntea,3\n")
        self.driver.find_element("css selector", "input[type=file]").send_keys(str(file))
        self.click("Load")
        self.wait_for_text("1 row went into sales")
