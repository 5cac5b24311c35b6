import pytest

from fsearch.data.spectral_axis import parse_axis, parse_axis_label


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        (900.0, ("", 900, "")),
        ("X900", ("X", 900, "")),
        ("NIR.900 nm", ("NIR.", 900, "nm")),
        ("908,5", ("", 908.5, "")),
        ("4000 cm-1", ("", 4000, "cm-1")),
        ("4000 (cm-1)", ("", 4000, "(cm-1)")),
        ("-12.5", ("", -12.5, "")),
        ("protein", None),
    ],
)
def test_parse_axis_label(label, expected):
    assert parse_axis_label(label) == expected


def test_parse_axis_requires_uniform_labels():
    assert parse_axis(["X902", "X900"]).tolist() == [902, 900]
    assert parse_axis(["A0", "A1", "B0"]) is None
    assert parse_axis(["900", "fat"]) is None
    assert parse_axis([]) is None
