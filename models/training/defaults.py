"""The members that `models: null` stands for. Each kind picks its own sizes from the data."""

from models.base import Config
from models.baselines.popular import PopularConfig, TrendingConfig
from models.content.vectors import Content
from models.data.dataset import Dataset
from models.factors.bayesian.model import BayesianMFConfig
from models.factors.implicit_als import ImplicitAlsConfig
from models.linear.content import ContentConfig
from models.linear.ease import EaseConfig
from models.linear.sequence import SequenceConfig
from models.neighbors.item_knn import ItemKnnConfig
from models.neural.next_item import NextItemConfig

_FEWEST_FOR_NETWORK = 20_000  # entries


def default_members(data: Dataset) -> dict[str, Config]:
    """Every kind that the data gives something to learn from; the weights then decide which of them count."""
    members: list[Config] = [EaseConfig(), ImplicitAlsConfig(), ItemKnnConfig(), PopularConfig()]
    if data.dated:
        members += [SequenceConfig(), TrendingConfig()]
        if len(data.profiles.items) >= _FEWEST_FOR_NETWORK:
            members.append(NextItemConfig())
    if Content.fit(data.metadata, data.n_items).n_terms:
        members.append(ContentConfig())
    if len(data.rated.values):
        members.insert(0, BayesianMFConfig())
    return {config.kind: config for config in members}
