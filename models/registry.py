"""Every model kind. A new kind is one file and one line here; the contract tests then cover it."""

from typing import Annotated, get_args

from pydantic import Field

from models.base import Config
from models.baselines.bias import BiasConfig
from models.baselines.group_mean import GroupMeanConfig
from models.baselines.item_mean import ItemMeanConfig
from models.baselines.newest import NewestConfig
from models.baselines.normal import NormalConfig
from models.baselines.popular import PopularConfig, TrendingConfig
from models.baselines.rising import RisingConfig
from models.factors.bayesian.model import BayesianMFConfig
from models.factors.implicit_als import ImplicitAlsConfig
from models.factors.item_cosine import ItemCosineConfig
from models.factors.mf import MFConfig
from models.linear.content import ContentConfig
from models.linear.ease import EaseConfig
from models.linear.sequence import SequenceConfig
from models.neighbors.item_knn import ItemKnnConfig
from models.neighbors.user_knn import UserKnnConfig
from models.neural.next_item import NextItemConfig
from models.shopping.categories import AffinityConfig, PopularInCategoryConfig
from models.shopping.repeat import RepeatConfig
from models.shopping.visit import VisitConfig

_AnyKind = (
    ItemMeanConfig
    | NormalConfig
    | GroupMeanConfig
    | BiasConfig
    | PopularConfig
    | TrendingConfig
    | RisingConfig
    | NewestConfig
    | UserKnnConfig
    | ItemKnnConfig
    | EaseConfig
    | SequenceConfig
    | NextItemConfig
    | ContentConfig
    | ImplicitAlsConfig
    | ItemCosineConfig
    | MFConfig
    | BayesianMFConfig
    | AffinityConfig
    | PopularInCategoryConfig
    | RepeatConfig
    | VisitConfig
)  # fmt: skip

MemberConfig = Annotated[_AnyKind, Field(discriminator="kind")]

KINDS: dict[str, type[Config]] = {
    config.model_fields["kind"].default: config for config in get_args(_AnyKind)
}
