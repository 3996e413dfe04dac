"""Command lines as this system's shell writes them."""

import os
import re
import shlex
from collections.abc import Iterable

IS_WINDOWS = os.name == "nt"


def _quoted_for_windows(word: str) -> str:
    """Double quotes, which cmd and PowerShell both read. A path on Windows cannot itself hold one."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'  # a last backslash would escape the closing quote


def command_line(words: Iterable[str]) -> str:
    """A line for the user to paste. The words are options and paths."""
    return " ".join(map(_quoted_for_windows, words)) if IS_WINDOWS else shlex.join(words)


def words_of(line: str) -> list[str]:
    """The words of a command that the user typed. On Windows a backslash is part of a path, and escapes nothing."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if IS_WINDOWS:
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)
