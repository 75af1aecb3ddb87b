"""What the name of a log's column says that it holds."""

import re

_PICK = r"(y_?)?(pred|preds|predict|predicted|prediction|predictions|hat)"
_LABEL = r"(labels?|class(es)?|category|intent|answer|choice|name|value|target|y|idx|index)"
_ALL = r"(probabilities|probs|probas?|scores|ranking|top_?k|distribution)"
_NOT_A_PICK = r"(?!(raw|is|has|correct|incorrect|right|wrong)_)"
SURE = r"(confidence|conf|score|probability|prob|proba)"

PREDICTED = re.compile(rf"choice|{_PICK}(_{_LABEL})?|{_NOT_A_PICK}[a-z_]+_{_PICK}")
CONFIDENCE = re.compile(rf"((y|max|top|model)_|{_PICK}_([a-z]+_)?)?{SURE}")
RANKING = re.compile(rf"(({_PICK}|{_LABEL}|model|all|softmax)_)?{_ALL}")

# `predicted_team` has picks and `predicted_at` has not. Only their cells can tell.
MAYBE_PREDICTED = re.compile(rf"{_PICK}_[a-z]+")
MAYBE_RANKING = re.compile(rf"[a-z]+_{_ALL}")

ID = re.compile(r"(\w+_)?id")
KEY = re.compile(r"idx|index|key|uu?id|guid|file(_?name)?|path|url")


def plain_name(name: str) -> str:
    """`Predicted Label` and `predictedLabel` are `predicted_label`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return re.sub(r"[\W_]+", "_", words).strip("_")


def fits(name: str, *patterns: re.Pattern[str]) -> bool:
    return any(each.fullmatch(plain_name(name)) for each in patterns)


def is_an_answers_name(name: str) -> bool:
    return fits(name, PREDICTED, MAYBE_PREDICTED, CONFIDENCE, RANKING, MAYBE_RANKING)
