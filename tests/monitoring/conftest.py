import pytest

from support.traffic import Service


@pytest.fixture
def service(project, monkeypatch):
    monkeypatch.chdir(project.root)
    return Service(project.root)


@pytest.fixture
def audited(project, service):
    """Logs a week, and has a sample of it labelled."""

    def audited(number, budget=200, keep=lambda place: True, **moved):
        log, sheet = service.week(number, **moved), f"labels/week-{number:02d}.csv"
        flags = "--policy=policy.json", f"--budget={budget}", "-o", sheet
        result = project.decisiongate("sample", str(log), *flags)
        assert result.status == 0, result
        service.label(sheet, keep=keep)
        return log

    return audited
