"""The project's own checks can fail, and `./run` installs just what is missing."""

import shutil
import sys

import harness

sys.path.append(str(harness.ROOT / "tools"))
import jobs  # noqa: E402
import run_tests  # noqa: E402

HEADERS = {
    "base/text.h": "",
    "protocol/frame.h": "",
    "protocol/formats/csv.h": "",
    "store/sql/token.h": "",
    "store/store.h": "",
    "store/inner.h": "#include <sqlite3.h>\n",
    "client/weir.h": "",
    "server/server.h": "",
}

# The file, what it includes, and words of the complaint.
INCLUDES = [
    ("notify/a.c", '"store/store.h"', None),
    ("store/a.c", "<sqlite3.h>", None),
    ("store/a.c", '"store/sql/token.h"', None),
    ("client/a.c", '"protocol/frame.h"', None),
    ("server/net/a.c", "<event2/event.h>", None),
    ("tests/unit/a.c", '"store/inner.h"', None),
    ("base/a.c", '"protocol/frame.h"', "protocol/ comes after base/"),
    ("base/a.c", '"../server/server.h"', "server/ comes after base/"),
    ("base/a.c", "<server/server.h>", "server/ comes after base/"),
    ("store/a.c", "<weir.h>", "client/ comes after store/"),
    ("protocol/a.c", '"formats/csv.h"', "protocol/formats/ comes after protocol/"),
    ("store/sql/a.c", '"store/store.h"', "store/ comes after store/sql/"),
    ("store/sql/a.c", "<sqlite3.h>", "uses SQLite"),
    ("server/a.c", "<sqlite3.h>", "uses SQLite"),
    ("notify/a.c", '"store/inner.h"', "sqlite3.h through store/inner.h"),
    ("notify/a.c", "<sys/socket.h>", "no sockets"),
    ("notify/a.c", "<event2/event.h>", "no sockets"),
    ("client/a.c", '"store/store.h"', "wire part"),
    ("client/examples/a.c", '"protocol/formats/csv.h"', "wire part"),
    ("elsewhere/a.c", '"base/text.h"', "in no layer"),
]


class Layers(harness.SystemTest):
    def test_includes(self):
        for name, text in HEADERS.items():
            self.write_file(name, text)
        for source, header, complaint in INCLUDES:
            with self.subTest(source=source, header=header):
                self.write_file(source, f"/* a comment */\n#include {header}\n")
                result = self.weir(harness.ROOT / "tools/layers.py", self.folder, source, program=sys.executable,
                                   status=1 if complaint else 0)
                self.assertIn(complaint or "", result.stderr)


class Counting(harness.SystemTest):
    def test_summaries(self):
        cunit = "Run Summary:    Type  Total    Ran Passed Failed Inactive\n   tests      5      5      {}      {}   0"
        two_subtests = "FAIL: test_a (m.C.test_a) (n=1)\nFAIL: test_a (m.C.test_a) (n=2)\nRan 3 tests in 1s\n"
        for name, passed, output, expected in [
            ("CUnit passes", True, cunit.format(5, 0), (5, 0, 0)),
            ("CUnit fails", False, cunit.format(3, 2), (3, 2, 0)),
            ("a leak after the summary", False, cunit.format(5, 0), (4, 1, 0)),
            ("a crash before it", False, "", (0, 1, 0)),
            ("no tests", True, "Ran 0 tests in 0s\n\nOK", (0, 1, 0)),
            ("a skip", True, "Ran 3 tests in 1s\n\nOK (skipped=1)", (2, 0, 1)),
            ("two cases of one test", False, two_subtests, (2, 1, 0)),
        ]:
            with self.subTest(name):
                self.assertEqual(run_tests.count(jobs.Outcome(None, passed, output, 0)), expected)


class RunScript(harness.SystemTest):
    """A copy of `./run`, with mocks in place of the package manager and CMake."""

    def setUp(self):
        super().setUp()
        self.script = self.write_file("a checkout/run", "")
        shutil.copy(harness.ROOT / "run", self.script)
        self.calls = self.write_file("calls", "")
        self.mock("mocks/dpkg-query", 'case " $MISSING " in *" $3 "*) exit 1;; esac; echo installed')
        self.mock("mocks/sudo", 'exec "$@"')
        self.mock("mocks/apt-get", 'echo "apt-get $*" >>"$HOME/calls"; exit "$APT_STATUS"')
        self.mock("mocks/cmake", 'echo "cmake $*" >>"$HOME/calls"; echo building')
        self.mock("a checkout/build/weir", 'printf "[%s]" "$@"')

    def mock(self, name, body):
        self.write_file(name, f"#!/bin/sh\n{body}\n").chmod(0o755)

    def run_script(self, *arguments, missing="", apt_status="0", status=0):
        env = {"PATH": f"{self.folder}/mocks:/usr/bin:/bin", "MISSING": missing, "APT_STATUS": apt_status}
        return self.weir(self.script, *arguments, program="bash", env=env, status=status)

    def test_demo_installs_nothing_that_is_there_and_owns_standard_output(self):
        self.assertEqual(self.run_script("demo", "two words", missing="clang-tidy").stdout, "[demo][two words]")
        self.assertNotIn("apt-get", self.calls.read_text())

    def test_missing_packages_are_installed_before_the_build(self):
        self.run_script("demo", missing="cmake libyajl-dev")
        self.assertRegex(self.calls.read_text(), r"install --yes --no-install-recommends cmake libyajl-dev\ncmake ")

    def test_it_says_what_to_install_when_it_cannot(self):
        result = self.run_script("demo", missing="libedit-dev", apt_status="100", status=1)
        self.assertIn("apt-get install libedit-dev", result.stderr)
        self.assertNotIn("cmake", self.calls.read_text())

    def test_usage(self):
        self.assertIn("demo", self.run_script().stdout)
        self.assertIn("usage", self.run_script("dmeo", status=2).stderr)


class Harness(harness.SystemTest):
    def test_a_copy_refuses_changes_that_do_not_fit(self):
        for change in [
            {"op": "insert", "id": "1", "row": [1], "after": None},
            {"op": "update", "id": "2", "row": [1], "after": None},
            {"op": "delete", "id": "2"},
            {"op": "insert", "id": "2", "row": [1], "after": "9"},
            {"op": "insert", "id": "2", "row": [1, 2], "after": "1"},
        ]:
            with self.subTest(change):
                copy = harness.Copy()
                copy.reset(["n"], ordered=True)
                copy.apply({"op": "insert", "id": "1", "row": [1], "after": None})
                self.assertRaises(AssertionError, copy.apply, change)

    def test_sanitizer_reports_are_noticed(self):
        for sanitizer, body in [
            ("address", "for (int i = 0; i < 9; i++) malloc(8);"),
            ("undefined", "volatile int n = 2147483647; n++;"),
        ]:
            with self.subTest(sanitizer):
                source = self.write_file("bad.c", f"#include <stdlib.h>\nint main(void) {{ {body} }}")
                self.weir(f"-fsanitize={sanitizer}", "-fno-builtin", source, program="cc")
                with self.assertRaisesRegex(AssertionError, "a sanitizer reported"):
                    self.weir(program=self.folder / "a.out", status=None)
