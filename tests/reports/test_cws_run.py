import pytest

from pas_gan import InputError
from pas_gan.cws.adaptation import run_directory
from pas_gan.reports.cws_run import render_report


def test_input_text_is_html_escaped(tmp_path):
    changes = [(["<script>", "x"], ["<script>x"], 3)]
    run_directory.write_json({"changes": changes}, tmp_path / run_directory.SUMMARY_FILE)
    page = render_report(tmp_path)
    assert "<script>" not in page
    assert "&lt;script&gt;x" in page


def test_unrelated_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no finished epoch"):
        render_report(tmp_path)
