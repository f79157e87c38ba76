"""A small C++ project for real compilers to build."""

import shutil
import subprocess

from tests.support.programs import missing

SLOW_TO_COMPILE = '#include <regex>\nstatic bool matches = std::regex_match("a", std::regex("a+"));\n'
UNITS = ("area", "mesh")
COMMON = "#pragma once\n#include <cstddef>\n#include <utility>\n"
HEAVY = COMMON + '#include "util.h"\n'
PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.16)
        project(geo CXX)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        configure_file(version.h.in version.h)
        add_library(geo SHARED src/area.cpp src/mesh.cpp)
        target_include_directories(geo PRIVATE include ${CMAKE_BINARY_DIR})
    """,
    "Makefile": ("all: area.o mesh.o\n%.o: src/%.cpp\n\t$(CXX) $(CXXFLAGS) -Iinclude -DPASSWORD=2718281 -c $< -o $@\n"),
    "version.h.in": "#define VERSION 1\n",
    "include/common.h": COMMON,
    "include/util.h": f"#pragma once\n{SLOW_TO_COMPILE}",
    **{f"src/{unit}.cpp": f'#include "common.h"\nint {unit}() {{ return 1; }}\n' for unit in UNITS},
    ".gitignore": "/build\n/home\n/ccache\n*.o\n*.json\n",
}
COMMIT = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm Change"


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} is not on PATH")


def shell(product, command):
    done = subprocess.run(command, shell=True, cwd=product.folder, env=product.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def small_project(product, **files):
    """In the product's folder, as one commit on `main`."""
    needs("g++", "make", "cmake", "ninja", "ccache")
    product.env["CCACHE_DIR"] = str(product.folder / "ccache")
    for name, text in (PROJECT | files).items():
        product.write(name, text)
    shell(product, f"git init -qb main && {COMMIT}")
    return product
