"""Plain CMake, `cmake --install` and the Debian package, from a copy of the checkout that is then deleted."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

INSTALLED = {"bin/weir", "include/weir.h", "lib/libweir.a", "lib/libweir.so", "lib/pkgconfig/weir.pc",
             "share/doc/weir/LICENSE", "share/doc/weir/LICENSE.uPlot", "share/man/man1/weir.1.gz",
             "lib/systemd/system/weir.service", "share/weir/weir.proto"}
EXAMPLE = harness.ROOT / "client" / "examples" / "query.c"


def output_of(*command, cwd=None, **environment):
    result = subprocess.run(command, cwd=cwd, env={**os.environ, **environment}, text=True, capture_output=True)
    assert result.returncode == 0, f"{command} printed:\n{result.stdout[-3000:]}\n{result.stderr[-3000:]}"
    return result.stdout


def package_names(depends):
    return sorted(re.findall(r"lib[\w.-]+", depends))


class Installed(harness.SystemTest):
    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="weir-install-")))
        checkout = cls.top / "a checkout"
        shutil.copytree(harness.ROOT, checkout, ignore=lambda folder, names: [
            name for name in names if Path(folder) == harness.ROOT and name.startswith((".", "build"))])
        output_of("cmake", "-B", "build", "-G", "Unix Makefiles", "-DWEIR_TESTS=OFF", "-DWEIR_WERROR=ON",
                  "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2", cwd=checkout)  # the default, less the time that -g takes
        output_of("cmake", "--build", "build", "--parallel", "2", cwd=checkout)
        output_of(checkout / "build" / "weir", "--version")
        output_of("cmake", "--install", "build", "--prefix", "/some/prefix", cwd=checkout, DESTDIR=cls.top / "staged")
        output_of("cpack", "-G", "DEB", cwd=checkout / "build")
        [package] = checkout.glob("build/*.deb")
        cls.depends = output_of("dpkg-deb", "--field", package, "Depends")
        output_of("dpkg-deb", "--extract", package, cls.top / "unpacked")
        shutil.rmtree(checkout)
        cls.prefixes = [cls.top / "staged/some/prefix", cls.top / "unpacked/usr"]

    def start_installed(self, prefix):
        return self.start_server(file=f"{prefix.name}.db", program=prefix / "bin" / "weir")

    def test_just_the_expected_files_are_installed_and_all_inside_the_prefix(self):
        files = [path for path in self.top.rglob("*") if not path.is_dir() and ".so." not in path.name]
        self.assertEqual(set(files), {prefix / name for prefix in self.prefixes for name in INSTALLED})

    def test_the_binary_serves(self):
        for prefix in self.prefixes:
            result = self.start_installed(prefix).weir("sql", "--format", "csv", "SELECT 6 * 7 AS n",
                                                       program=prefix / "bin" / "weir")
            self.assertEqual(result.stdout.split(), ["n", "42"])

    def test_a_program_builds_with_pkg_config(self):
        for prefix in self.prefixes:
            server = self.start_installed(prefix)
            for static in (False, True):
                with self.subTest(prefix=prefix, static=static):
                    flags = output_of("pkg-config", "--cflags", "--libs", "weir", *["--static"] * static,
                                      PKG_CONFIG_PATH=prefix / "lib" / "pkgconfig")
                    output_of("cc", "-std=c11", EXAMPLE, *shlex.split(flags), *["-static"] * static, cwd=self.folder)
                    self.assertEqual("libweir.so" in output_of("readelf", "-d", self.folder / "a.out"), not static)
                    self.assertIn("KODK 4.15", server.weir(server.address, program=self.folder / "a.out").stdout)

    def test_the_shared_library_exports_only_its_own_names(self):
        names = output_of("nm", "-D", "--defined-only", "-j", self.prefixes[0] / "lib" / "libweir.so").split()
        self.assertIn("weir_version@@WEIR_0.1", names)
        self.assertEqual([name for name in names if not re.match(r"weir_[a-z]|WEIR_\d", name)], [])

    def test_the_fallback_dependencies_are_those_that_debian_finds(self):
        script = (harness.ROOT / "cmake" / "install.cmake").read_text()
        fallback = re.search(r'CPACK_DEBIAN_PACKAGE_DEPENDS\s+"([^"]*)"', script)[1]
        self.assertEqual(package_names(self.depends), package_names(fallback))
