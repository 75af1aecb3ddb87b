"""Writes the files of `decisiongate monitor --report`."""

from pathlib import Path

from pytest_decisiongate.core.files import write_json, write_lines
from pytest_decisiongate.report.folder import pages_for, require_ours
from pytest_decisiongate.report.monitoring.record import MonitoringRecord


def write_report(record: MonitoringRecord, folder: Path) -> Path:
    from pytest_decisiongate.report.html.monitoring import monitoring_page  # It needs jinja2.

    pages, data = pages_for("monitor", folder), folder / "monitor.json"
    require_ours(data, rb'\{\s*"format": 1,\s*"headline":')
    write_json(data, record.as_json())
    text = monitoring_page(record)
    for page in pages:
        write_lines(page, [text])
    return pages[0]
