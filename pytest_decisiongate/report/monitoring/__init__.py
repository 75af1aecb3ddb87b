"""What `monitor` found: as a record, in the terminal and as a page."""

from pathlib import Path

from pytest_decisiongate.report.monitoring.record import monitoring_record
from pytest_decisiongate.report.monitoring.text import monitoring_lines
from pytest_decisiongate.studies.monitoring.monitor import Monitoring

__all__ = ["monitoring_lines", "monitoring_record", "write_report"]


def write_report(found: Monitoring, folder: Path) -> Path:
    raise NotImplementedError
