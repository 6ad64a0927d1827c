"""A triage, put together from the settings."""

from oncall_env.agents.completions import Model
from oncall_env.common.settings import ResponderSettings
from oncall_env.responder.knowledge.embedding import embedder
from oncall_env.responder.knowledge.library import Library
from oncall_env.responder.knowledge.precedents import FROM_TRAINING, WELL_KNOWN, read_precedents
from oncall_env.responder.knowledge.runbooks import SHIPPED, read_runbooks
from oncall_env.responder.knowledge.web import search_the_web
from oncall_env.responder.triage.diagnosis import Diagnosis
from oncall_env.responder.triage.graph import Triage


def users_library(settings: ResponderSettings) -> Library:
    precedents = [*read_precedents(FROM_TRAINING), *read_precedents(WELL_KNOWN)]
    remedies = [*read_runbooks(SHIPPED), *(read_runbooks(settings.runbooks) if settings.runbooks else ())]
    return Library(settings.home / "indexes", embedder(settings.embedding_model), precedents, remedies)


def training_library(settings: ResponderSettings) -> Library:
    """For measuring: it knows no incident but those of the split `train`."""
    directory, embed = settings.home / "training-indexes", embedder(settings.embedding_model)
    return Library(directory, embed, read_precedents(FROM_TRAINING), read_runbooks(SHIPPED))


def triage_from(settings: ResponderSettings) -> Triage:
    model: Model | None = None
    if settings.model_name and settings.has_endpoint:
        from oncall_env.agents.endpoint import Endpoint

        model = Endpoint(settings)
    return Triage(Diagnosis(users_library(settings), model, search_the_web if settings.web_search else None))
