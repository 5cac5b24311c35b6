import warnings

import click
import pytest
from click.testing import CliRunner

from fsearch.cli import main
from fsearch.cli.console import ErrorHandlingGroup, render_message
from fsearch.utils.errors import InputError, InterruptedWarning
from fsearch.utils.messages import Parameter


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (t"{Parameter('header_row')} or {Parameter('id')}.", "--header-row or --id."),
        (t"{Parameter('transpose', True)}", "--transpose"),
        (t"{Parameter('transpose', False)}", "--no-transpose"),
        (t"Set {Parameter('decimal', ',')}.", "Set --decimal ','."),
        (t"the target 'id=3' for {Parameter('target')}.", "the target 'id=3' for --target."),
        (t"{Parameter('band_width', 3)}", "band_width=3"),
    ],
)
def test_parameters_render_as_options_of_the_command(template, expected):
    assert render_message(InputError(template), main.commands["run"]) == expected


@pytest.mark.filterwarnings("always")
def test_warnings_print_once_per_category_and_location():
    @click.command()
    def warn():
        for index in range(3):
            warnings.warn(f"fold {index}", stacklevel=1)
        warnings.warn("fold 9", stacklevel=1)
        warnings.warn("stopped", InterruptedWarning, stacklevel=1)

    result = CliRunner().invoke(ErrorHandlingGroup(commands=[warn]), ["warn"])
    assert result.stderr == "Warning: fold 0\nWarning: fold 9\n"
