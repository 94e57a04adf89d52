"""A setting is declared once, and its flag, key, keyword and help follow from that."""

import inspect
import re

import pytest

from dfest_cli import explain
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.job import Job, load_job
from dfest_cli.config.validation import FLAGS_ONLY


def flags_by_topic(dfest):
    sections = re.split(r"^(\w.*):\n", dfest("explain", "--help").stdout, flags=re.MULTILINE)
    return {
        topic: re.findall(r"^  --([\w-]+)", text, flags=re.MULTILINE)
        for topic, text in zip(sections[1::2], sections[2::2], strict=True)
    }


def test_the_help_opens_with_what_a_first_job_needs(dfest):
    topics = flags_by_topic(dfest)
    first_job = ["model", "data", "rows", "id-column", "target-column", "out"]
    assert next(iter(topics.items())) == ("A first job", first_job)
    assert "[CONFIG]" not in dfest("explain", "--help").stdout.partition("\n")[2]
    assert "sep" in topics["Reading the table"]
    assert max(map(len, topics.values())) <= 12


def test_every_flag_is_a_key_or_says_that_it_is_not(dfest, write):
    flags = {flag.replace("-", "_") for each in flags_by_topic(dfest).values() for flag in each}
    assert Job.model_fields.keys() - flags == {"constraints", "one_hot", "require"}
    assert flags - Job.model_fields.keys() <= FLAGS_ONLY.keys()
    write("job.yaml", "model: m.py:f\ndata: d.csv\nout: review\n")
    assert "line 3: out: this is a flag" in dfest("explain", "job.yaml", status=2).stderr


def test_python_shows_each_setting_and_refuses_any_other_keyword():
    parameters = inspect.signature(explain).parameters
    assert (parameters["top_k"].default, parameters["bounds"].default) == (8, "data")
    assert all(f"    {name}: " in explain.__doc__ for name in ExplainSettings.model_fields)
    with pytest.raises(TypeError, match="Did you mean 'max_queries'"):
        explain(len, [1.0], max_querys=100)


def test_scales_from_a_flag_are_added_to_those_of_the_config(write):
    path = write("job.yaml", "{model: m.py:f, data: d.csv, scale: {a: 1, b: 2}}")
    job, _ = load_job(path, {"scale": {"b": "3"}})
    assert job.scale == {"a": "1", "b": "3"}
