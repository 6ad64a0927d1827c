import pytest
import torch
from transformers import AutoTokenizer

from oncall_env.training.dialogue import ChatTemplate
from oncall_env.training.recipe import load_recipe
from oncall_env.training.tiny import tiny_model

torch.set_num_threads(1)  # the other cores run other tests


@pytest.fixture(scope="session")
def tiny_directory(tmp_path_factory):
    """A model with random weights, as one would be downloaded."""
    directory = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    for part in tiny_model(load_recipe("smoke").model_copy(update={"tasks": ["false_alarm"]})):
        part.save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def template(tiny_directory):
    return ChatTemplate(AutoTokenizer.from_pretrained(tiny_directory))
