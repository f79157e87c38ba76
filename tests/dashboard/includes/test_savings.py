from importlib import import_module

import pytest
from django.apps import apps

from dashboard.models import Saving
from tests.dashboard.includes.projects import HEAVY, PLAIN, SIZES, SOURCES, cached_history, recorded
from tests.dashboard.savings.histories import listed
from tests.support.builders import load

CUT = "Cut the include of src/text.h at src/common.h:2"


def titled(command, title):
    return next(row for row in listed(command) if row["title"] == title)


def test_a_cut_is_priced_by_how_often_its_units_compile_and_is_taken_when_the_line_goes(command):
    load(cached_history())
    assert titled(command, CUT)["seconds"] == pytest.approx(36 * 2 / 8 / 2, rel=0.06)
    load(cached_history(4, PLAIN, first=8))
    assert titled(command, CUT)["state"] == "taken"


def test_a_dismissed_cut_makes_room_for_the_next(command, admin_user):
    load(recorded(index) for index in range(4))
    Saving.objects.get(title=CUT).dismiss(admin_user, "It is needed.")
    load([recorded(4)])
    assert [row["state"] for row in listed(command, "costly-include")] == ["open"] * 3
    assert [row["title"] for row in listed(command, None, "--state", "dismissed")] == [CUT]


def test_an_edited_header_is_a_saving_only_where_a_cache_spares_other_commits(command):
    load(recorded(index, changed_files=["README.md" if index % 4 else "src/common.h"]) for index in range(8))
    assert listed(command, "edited-header") == []
    load(cached_history(32, first=8))
    [saving] = listed(command, "edited-header")
    assert saving["seconds"] == pytest.approx(85 / 4 * 11 / 12 / 2, rel=0.06)
    assert "10 of the last 40 commits changed it, and each edit rebuilds 8 units" in saving["evidence"]


def test_a_precompiled_header_is_advised_until_the_build_has_one(command):
    load(recorded(index) for index in range(4))
    [saving] = listed(command, "precompile")
    assert '"$<$<COMPILE_LANGUAGE:CXX>:<regex$<ANGLE-R>>"' in saving["lines"]

    sources = [*SOURCES, "cmake_pch.hxx.gch"]
    load([recorded(4, HEAVY, sources, sources, SIZES | {sources[-1]: 10})])
    assert [row["state"] for row in listed(command, "precompile")] == ["taken"]


def test_the_dismissal_of_a_common_header_outlasts_the_upgrade(command, admin_user):
    load(recorded(index) for index in range(4))
    Saving.objects.get(kind="precompile").dismiss(admin_user, "We tried it.")
    Saving.objects.filter(kind="precompile").update(kind="common-header", subject="src/common.h")
    import_module("dashboard.migrations.0018_precompile_savings").rename_kind(apps, None)
    load([recorded(4)])
    saving = Saving.objects.get(kind="precompile")
    assert (saving.state, saving.dismissal_note) == ("dismissed", "We tried it.")
