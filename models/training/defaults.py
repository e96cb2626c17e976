"""The members that `models: null` stands for. Each kind picks its own sizes from the data."""

from models.base import Config
from models.baselines.newest import NewestConfig
from models.baselines.popular import PopularConfig, TrendingConfig
from models.baselines.rising import RisingConfig
from models.data.dataset import Dataset
from models.factors.bayesian.model import BayesianMFConfig
from models.factors.implicit_als import ImplicitAlsConfig
from models.factors.item_cosine import ItemCosineConfig
from models.linear.content import ContentConfig
from models.linear.ease import EaseConfig
from models.linear.sequence import SequenceConfig
from models.neighbors.item_knn import ItemKnnConfig
from models.neural.next_item import NextItemConfig
from models.shopping.categories import AffinityConfig, PopularInCategoryConfig
from models.shopping.repeat import RepeatConfig, has_repeats
from models.shopping.visit import VisitConfig

# With fewer entries, the validation rows cannot tell which of many members help.
_ENOUGH_TO_TRY = 20_000


def default_members(data: Dataset) -> dict[str, Config]:
    """Every kind that the data gives something to learn from; the weights then decide which of them count."""
    members: list[Config] = [
        EaseConfig(),
        ImplicitAlsConfig(),
        ItemKnnConfig(),
        PopularConfig(),
        VisitConfig(),
    ]
    if data.dated:
        members += [SequenceConfig(), TrendingConfig()]
    if len(data.rated.values):
        members.insert(0, BayesianMFConfig())
    if has_repeats(data.profiles):
        members.append(RepeatConfig())
    if _is_described(data):
        members.append(ContentConfig())
    return {config.kind: config for config in members} | optional_members(data)


def optional_members(data: Dataset) -> dict[str, Config]:
    """The default members that are served only if they earn a weight."""
    if len(data.profiles.items) < _ENOUGH_TO_TRY:
        return {}
    members: dict[str, Config] = {"item_cosine": ItemCosineConfig()}
    if data.metadata.item_categories or data.metadata.item_attributes:
        members["affinity"] = AffinityConfig()
    if data.metadata.item_categories:
        members["popular_in_category"] = PopularInCategoryConfig()
    if data.dated:
        members |= {
            "next_item": NextItemConfig(),
            "sequence_last": SequenceConfig(reach=1.5, recent=0.5),
            "ease_recent": EaseConfig(recent=20),
            "item_cosine_recent": ItemCosineConfig(recent=2),
            "rising": RisingConfig(),
            "newest": NewestConfig(),
        }
        if has_repeats(data.profiles):
            members["trending_first"] = TrendingConfig(first_time=True)
        if _is_described(data):
            members["content_recent"] = ContentConfig(recent=1.5, regressed=False, length_bonus=0)
    else:
        # Long vectors fit noise in sparse data. With times, the other members make up for that.
        members["implicit_als_broad"] = ImplicitAlsConfig(factors=16)
    return members


def _is_described(data: Dataset) -> bool:
    metadata = data.metadata
    return bool(metadata.item_texts or metadata.item_categories or metadata.item_attributes)
