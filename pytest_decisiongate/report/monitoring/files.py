"""Writes the files of `decisiongate monitor --report`."""

from pathlib import Path

from pytest_decisiongate.core.files import write_json, write_lines
from pytest_decisiongate.report.folder import page_for, require_ours
from pytest_decisiongate.report.monitoring.record import MonitoringRecord


def write_report(record: MonitoringRecord, folder: Path) -> Path:
    from pytest_decisiongate.report.html.monitoring import monitoring_page  # It needs jinja2.

    page, data = page_for("monitor", folder), folder / "monitor.json"
    require_ours(data, rb'\{\s*"format": 1,\s*"headline":')
    write_json(data, record.as_json())
    write_lines(page, [monitoring_page(record)])
    return page
