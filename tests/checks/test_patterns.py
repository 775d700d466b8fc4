import re
from random import Random

import pyarrow as pa

from incql import matches

ATOMS = ["a", "b", "é", "-", " ", ".", r"\.", r"\d", r"\w", r"\s", r"\S", r"\W", r"\n", r"\]"]
CLASSES = ["[ab]", "[^a]", r"[\d.-]", "[a-c1]", r"[^\s\w]", r"[\]^]", "[&~]"]
REPEATS = ["", "", "", "*", "+", "?", "{2}", "{0,2}", "{1,}", "+?"]


def random_pattern(random, depth=2):
    def piece():
        if depth and random.random() < 0.25:
            return random.choice(["(%s)", "(?:%s)"]) % random_pattern(random, depth - 1)
        return random.choice(ATOMS + CLASSES)

    def branch():
        return "".join(piece() + random.choice(REPEATS) for _ in range(random.randint(1, 2)))

    return "|".join(branch() for _ in range(random.choice([1, 1, 2])))


def test_a_portable_pattern_matches_what_python_matches_in_ascii_mode(session):
    random = Random(0)
    texts = ["".join(random.choices("aab1.- \né]^&", k=random.randint(0, 4))) for _ in range(200)]
    stated = [(random_pattern(random), random.random() < 0.3) for _ in range(100)]
    suite = [matches("s", pattern, partial) for pattern, partial in stated]
    observations = session.observe_quality(pa.table({"s": texts}), suite, max_reports=0)
    for (pattern, partial), observation in zip(stated, observations, strict=True):
        find = re.search if partial else re.fullmatch
        misses = sum(find(pattern, text, re.ASCII) is None for text in texts)
        assert observation.metric("violation_count") == misses, pattern


def test_a_pattern_in_any_case_matches_what_python_matches(session):
    random = Random(1)
    texts = ["".join(random.choices("aAbBC1éÉ ", k=random.randint(0, 3))) for _ in range(200)]
    forms = ["(?i)%s", "(?i:%s)b", "A(?i:%s)"]
    stated = [random.choice(forms) % random_pattern(random) for _ in range(60)]
    stated = [each for each in stated if not re.search(r"\\[wW]", each)]
    observations = session.observe_quality(
        pa.table({"s": texts}), [matches("s", each) for each in stated], max_reports=0
    )
    for pattern, observation in zip(stated, observations, strict=True):
        misses = sum(re.fullmatch(pattern, text) is None for text in texts)
        assert observation.metric("violation_count") == misses, pattern
