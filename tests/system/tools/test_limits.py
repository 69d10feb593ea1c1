"""Limits in the enrolment sheet, as people write them."""

import re
from decimal import Decimal
from pathlib import Path

import pytest

from support.tools import serial_port
from torpor.site.roster import Roster

A, B, C = "0123456789abcdef" * 2, "fedcba9876543210" * 2, "00e1" * 8
HEADER = "identity,name,location,temp min,temp max,temp for\n"
CLEAN = f"{HEADER},,Freezer,-25,-18.5,15 min\n{A},Left,Freezer,,,\n{B},Door,Freezer,,-15,1.5 h\n"
EXPECTED = {A: [("temp", -25, Decimal("-18.5"), 900)], B: [("temp", -25, -15, 5400)]}


@pytest.fixture
def enroll(torpor):
    def run(text, *flags, code=0):
        Path("list").write_text(text)
        return torpor("enroll", "list", "--allow", "allow", *flags, code=code).stderr

    return run


def limits(*identities):
    roster = Roster(Path("allow"))
    return {
        identity: [
            (limit.field, limit.bounds.get("min"), limit.bounds.get("max"), limit.seconds)
            for limit in roster.limits(identity)
        ]
        for identity in identities
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffCold store, 2026;;\r\n\r\nID;Name;Room;Temp Min (°C);Temp Max (°C);Delay (min)\r\n"
        f"{A};Left;Freezer;-;n/a;\r\n;;;;;\r\n{B};Door;Freezer;;-15,0;90\r\n;;FREEZER;-25;-18,5;15",
        "Identity\tName\tPlace\tMin. temp\tmax_temp\tDuration minutes\n"
        f"\t\tfreezer\t\N{MINUS SIGN}25 °C\t'-18.50\t15\n{A}\tLeft\tFreezer\n"
        f"{B}\tDoor\tFreezer\t\t-1.5E+01\t1:30:00\n",
        "identity,name,location,field,min,max,unit,for\n"
        f',,Freezer,Temp,-25,"-18,5",Cel,900s\n{A},Left,Freezer\n'
        f'{B},Door,Freezer,temp,,-15,,"1,5 hours"\n',
    ],
    ids=["clean", "semicolons", "tabs", "a row for each field"],
)
def test_limits_as_people_save_them(enroll, text):
    assert "limits hold for 2 of 2 sensors" in enroll(text)
    assert limits(A, B) == EXPECTED


@pytest.mark.parametrize("text", ["1,234.5", "1.234,5", "1 234,5", "1'234.5", "1234,50"])
def test_thousands(enroll, text):
    enroll(f"identity;co2 max\n{A};{text}\n")
    assert limits(A) == {A: [("co2", None, Decimal("1234.5"), None)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}{A},a,b,2,1.500,", "line 2: temp max: '1.500' .* write 1500, or 1.5000"),
        (f"{HEADER}{A},a,b,2-8,,", "line 2: temp min: '2-8' is not a number"),
        (f"{HEADER}{A},a,b,nan,,", "not a number"),
        (f"{HEADER}{A},a,b,8,2,", "line 2: the min of temp, 8, is above its max, 2"),
        (f"{HEADER}{A},a,b,2,8,15", "line 2: temp for: '15' is not a time with a unit"),
        (f"{HEADER}{A},a,b,2,8,0:15", "not a time with a unit"),
        (f"{HEADER}{A},a,b,2,8,-1 h", "not a time with a unit"),
        (f"{HEADER}{A},a,b,2,5,,", "line 2: .*decimal comma in quotes"),
        (f"{HEADER}{A},a,b,2 °C,46 °F,", "both in Cel and in"),
        (f"{HEADER},,b,2,8,\n,,B,2,9,", "line 3: an earlier line gives it other limits"),
        (f"{HEADER},a,b,2,8,", "line 2: no identity"),
        (f"serial,location,temp max\n{A},b,8", "line 2: no identity"),
        (f"identity,min,max\n{A},2,8", "line 1: the column 'min' does not say of what"),
        (f"identity,field,max\n{A},,8", "line 2: the field '' is not"),
        (f"identity,temp max,Max temp\n{A},2,8", "line 1: two columns could be the temp max"),
    ],
)
def test_a_doubtful_limit_is_named_and_nothing_is_written(enroll, text, message):
    assert re.search(message, enroll(text, code=2))
    assert not Path("allow").exists()


def test_limits_change_with_the_sheet_and_outlast_one_without_any(enroll):
    enroll(CLEAN)
    enroll(f"identity,name,used for,duration\n{A},Right,ice,2 years\n")
    enroll(f"identity,max load\n{A},200 kg\n", "--no-limits")
    assert "'max load' sets no limit" in enroll(f"identity,max load,low\n{A},a lot,\n{B},2-3 t,\n")
    assert "'l8' is not a number" in enroll(f"identity,temp max\n{A},l8\n{B},8\n", code=2)
    assert limits(A, B) == EXPECTED
    said = enroll(f"{HEADER}{A},,,none,,\n{B},,,,,\n")
    assert "were temp max -15 for 90 min and are now none" in said
    assert "'freezer' is not in this list and keeps its limits" in said
    assert limits(A, B) == {A: [("temp", None, Decimal("-18.5"), 900)], B: EXPECTED[A]}
    assert "hold for 0 of 2" in enroll("location,temp min,temp max\nFreezer,none,none\n")


def test_what_would_watch_nothing_is_told(enroll):
    said = enroll(f"identity,name,location,temp max,temp top\n,,Frezer,8,\n{A},a,Freezer,,9\n")
    assert "not used: 'temp top'" in said and "no sensor is in 'frezer'" in said


def test_provision_does_not_take_the_row_of_a_place(torpor):
    Path("list").write_text(CLEAN)
    with serial_port(lambda word, *_: f"identity {C}" if word == "id" else "ok") as port:
        torpor("provision", port, "--list", "list", "--location", "Freezer")
    assert Path("list").read_text() == f"{CLEAN}{C},,Freezer,,,\n"
