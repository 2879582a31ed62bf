"""Build the forms that Prefect shows for the deployments, with lists of the valid values.

A form is a JSON schema. Prefect's server checks it, so a wrong value never becomes a run.
"""

from collections.abc import Sequence
from typing import Any

from prefect import Flow

from peerscope.core.errors import InputError
from peerscope.core.names import STUDY_NAMES
from peerscope.models.specs import model_specs
from peerscope.studies.acceptance.recipes.recipe import list_presets
from peerscope.studies.config import StudyConfig
from peerscope.studies.promotion import candidate_config
from peerscope.studies.study import PredictionStudy, get_study

USUAL = "usual"
"""This value of a field stands for the study's default."""
Schema = dict[str, Any]


def retrain_config(
    study: str, model: str = "auto", inputs: str = USUAL, phase: str = USUAL, venues: str = ""
) -> StudyConfig:
    """Return the config that the form for retraining asks for."""
    inputs, phase = ("" if value == USUAL else value for value in (inputs, phase))
    if isinstance(definition := get_study(study), PredictionStudy):
        return candidate_config(study, model, inputs, phase, venues)
    given = {"model": model.replace("auto", ""), "input": inputs, "phase": phase, "venues": venues}
    config: StudyConfig = definition.config.parse({k: v for k, v in given.items() if v}, study)
    return config


def build_form(flow: Flow[..., Any]) -> Schema:
    """Return a flow's schema of parameters, as an operator should see it."""
    schema: Schema = flow.parameters.model_dump_for_openapi()
    fields = schema["properties"]
    fields.pop("job", None)
    for name, field in fields.items():
        field["title"] = name.replace("_", " ").capitalize()
        field["description"] = " ".join(field.get("description", "").split())
    if "recipe" in fields:
        fields["recipe"]["description"] += f" The presets are {', '.join(list_presets())}."
    if "study" in fields:
        schema["allOf"] = _list_choices(fields)
    return schema


def _list_choices(fields: Schema) -> list[Schema]:
    """Give each field the values of all studies. Return the rules on which go together."""
    rules, phases = [], fields["phase"]["enum"]
    for study in STUDY_NAMES:
        definition = get_study(study)
        meanings = definition.candidate_inputs if isinstance(definition, PredictionStudy) else {}
        inputs = [USUAL, *meanings]
        inputs_by_model = {
            model: valid
            for model in dict.fromkeys(["auto", "best", *model_specs(study)])
            if (valid := _valid_values(study, "inputs", inputs, model=model))
        }
        choices = {"model": list(inputs_by_model), "inputs": inputs}
        for name, values in choices.items():
            fields[name]["enum"] = list(dict.fromkeys([*fields[name].get("enum", ()), *values]))
            own = [value for value in values if value not in ("auto", "best", USUAL)]
            if explained := [f"{v} ({meanings[v]})" if name == "inputs" else v for v in own]:
                fields[name]["description"] += f" For {study}: {', '.join(explained)}."
        choices["phase"] = _valid_values(study, "phase", phases)
        rules.append(_rule({"study": study}, choices))
        rules += [
            _rule({"study": study, "model": model}, {"inputs": valid})
            for model, valid in inputs_by_model.items()
            if valid != inputs
        ]
    return rules


def _valid_values(study: str, field: str, values: Sequence[str], **others: str) -> list[str]:
    valid = []
    for value in values:
        try:
            retrain_config(study, **others | {field: value})
        except InputError:
            continue
        valid.append(value)
    return valid


def _rule(condition: dict[str, str], choices: dict[str, list[str]]) -> Schema:
    """Allow only `choices` where the fields have these values. A missing study is acceptance."""
    given = [name for name, value in condition.items() if value not in ("acceptance", "auto")]
    return {
        "if": {"properties": {k: {"const": v} for k, v in condition.items()}, "required": given},
        "then": {"properties": {name: {"enum": values} for name, values in choices.items()}},
    }
