# A Conan 2 recipe for this checkout: conan create examples/packaging/conan -s compiler.cppstd=20
# Then require again/[*], and link again::again.
import os
import re

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy, load


class Again(ConanFile):
    name = "again"
    description = "Header-only C++20 retry and backoff"
    license = "MIT"
    package_type = "header-library"
    settings = "os", "compiler"

    @property
    def _checkout(self):
        return os.path.join(self.recipe_folder, "..", "..", "..")

    def set_version(self):
        header = load(self, os.path.join(self._checkout, "include", "again", "version.hpp"))
        self.version = ".".join(re.findall(r"^#define \w+ (\d+)", header, re.MULTILINE))

    def export_sources(self):
        copy(self, "include/*", self._checkout, self.export_sources_folder)
        copy(self, "LICENSE", self._checkout, self.export_sources_folder)

    def validate(self):
        check_min_cppstd(self, 20)

    def package_id(self):
        self.info.clear()

    def package(self):
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, os.path.join(self.package_folder, "licenses"))

    def package_info(self):
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        if self.settings.os in ("Linux", "FreeBSD"):
            self.cpp_info.system_libs = ["pthread"]
