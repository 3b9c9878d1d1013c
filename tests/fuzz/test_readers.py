"""CRAWLER_FUZZ=5000 pytest tests/fuzz damages each file that many times."""

import os
import random

import pytest

from fuzz.readers import GROUPS, damaged
from weldcrawler import InputError

ROUNDS = int(os.environ.get("CRAWLER_FUZZ", 20))


@pytest.mark.parametrize("group", GROUPS)
def test_a_damaged_file_is_read_or_refused_in_one_line(group, tmp_path):
    for name, sound, read in GROUPS[group](tmp_path):
        file, refusals = tmp_path / name, []
        for seed in range(ROUNDS):
            file.write_bytes(damaged(sound, random.Random(seed)))
            try:
                read(file)
            except InputError as error:
                refusals.append(str(error))
        assert refusals, name
        assert all("\n" not in refusal and len(refusal) < 600 for refusal in refusals)
        file.write_bytes(sound)
        read(file)
