"""Follows the manual's pages as a reader would."""

import glob
import shlex

from markdown_it import MarkdownIt

from support.project import CHECKOUT


def code_blocks(page, language):
    tokens = MarkdownIt().parse((CHECKOUT / "docs" / page).read_text("utf-8"))
    return [each.content for each in tokens if each.info == language]


def run(project, block, *statuses):
    """Its last command's result. A line that is marked `# fails` must exit 1."""
    for line in filter(None, block.splitlines()):
        program, *words = shlex.split(line, comments=True)
        words = [n for word in words for n in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        result = getattr(project, program)(*words)
        assert result.status in (statuses or [int(line.endswith("# fails"))]), result
    return result
