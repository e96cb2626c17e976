"""The settings that every process must agree on, and which therefore live in SQL."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, SerializerFunctionWrapHandler, ValidationError, field_serializer

from app.errors import Invalid, field_path
from app.events import EventRule, EventRules
from app.filters import Filter
from app.list_options import Scenario, Slug
from app.records import Name
from models.strict import Strict
from models.training.plan import Members, Plan

MAX_EVENT_RULES = MAX_SCENARIOS = 100


class Retrain(Strict):
    """When the trainer starts a new version by itself."""

    enabled: bool = True
    """If false, the trainer starts by itself only when there is no usable version, or after an erasure."""
    changed_share: Annotated[float, Field(gt=0, le=100)] = 0.05
    """Retrain once the changed rows reach this share of the rows that the newest version was trained on."""
    max_age_seconds: Annotated[float, Field(gt=0, le=1e9)] = 86_400
    """Retrain after any change at all once the newest version is this old."""
    min_interval_seconds: Annotated[float, Field(ge=0, le=1e9)] = 60
    """The shortest pause before retraining for changed rows, unless the data has doubled."""
    versions_kept: Annotated[int, Field(ge=1, le=100)] = 5
    """How many versions stay available for a rollback."""
    erasure_seconds: Annotated[float, Field(ge=0, le=30 * 86_400)] = 86_400
    """How long after a user is erased the versions and files that hold their rows may remain."""


_BROWSING = EventRule(weight=0.25, seen=False)


class Configuration(Plan):
    """What to train, how to read rows, what every list leaves out, and when to retrain."""

    events: Annotated[dict[Name, EventRule], Field(max_length=MAX_EVENT_RULES)] = Field(
        {"view": _BROWSING, "click": _BROWSING}
    )
    """What each event name means, in any case. Names that you leave out keep their default meaning."""
    default_filter: Filter | None = None
    """Applies to every list, on top of the request's own filter."""
    scenarios: Annotated[dict[Slug, Scenario], Field(max_length=MAX_SCENARIOS)] = Field({})
    """List options under names such as `home`, for requests to ask for with `scenario`."""
    retrain: Retrain = Retrain()

    # With a return type, the schema would lose the members' fields.
    @field_serializer("models", mode="wrap", when_used="unless-none")
    def _members_as_given(self, members: Members, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Tuning leaves a given parameter alone, so one that was left out must stay out."""
        return {
            name: {
                key: dumped[key] for key in dumped if key == "kind" or key in members[name].model_fields_set
            }
            for name, dumped in serialize(members).items()
        }

    @property
    def plan(self) -> Plan:
        return Plan(**{name: getattr(self, name) for name in Plan.model_fields})

    @property
    def chosen(self) -> dict[str, Any]:
        """The top-level keys that were ever set, as JSON. The others follow the release's defaults."""
        return self.model_dump(mode="json", include=self.model_fields_set)

    @property
    def event_rules(self) -> EventRules:
        return EventRules.of(self.events)

    def scenario(self, name: str) -> Scenario:
        if name not in self.scenarios:
            known = ", ".join(self.scenarios) or "none yet"
            raise Invalid(f"scenario: there is no {name!r}. The configuration has {known}.", "scenario")
        return self.scenarios[name]

    def patched(self, changes: Mapping[str, Any]) -> "Configuration":
        """A copy with the top-level keys of `changes` replaced."""
        try:
            return Configuration.model_validate({**self.chosen, **changes})
        except ValidationError as error:
            first = error.errors()[0]
            field, message = field_path(first["loc"]), first["msg"].removeprefix("Value error, ")
            raise Invalid(f"{field}: {message}" if field else message, field or None) from None
