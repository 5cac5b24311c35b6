"""Errors and notes keep their structure."""

import pickle

import fsearch as fs
from fsearch.utils.messages import Note, Parameter, deduplicate_notes


def test_wrapped_and_pickled_error_keeps_parameter_references():
    user_text = "{max_size=3}"
    inner = fs.InputError(t"{Parameter('max_size', 3)} excludes {user_text!r}.")
    error = pickle.loads(pickle.dumps(fs.InputError(t"Fold {2:02d}: {inner}", parameters=["cv"])))
    assert str(error) == "Fold 02: max_size=3 excludes '{max_size=3}'."
    assert error.parameters == ("cv", "max_size")
    rendered = error.message.render(lambda parameter: f"--{parameter.name}")
    assert rendered == "Fold 02: --max_size excludes '{max_size=3}'."


def test_notes_are_deduplicated_by_code():
    notes = [Note("3 bins.", "bins"), "x1 failed.", Note("4 bins.", "bins"), "x2 failed."]
    unique_notes = deduplicate_notes(pickle.loads(pickle.dumps(notes)))
    assert unique_notes == ("3 bins.", "x1 failed.", "x2 failed.")
