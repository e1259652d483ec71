"""The subset balancer: which endpoints a route's metadata_match reaches."""

import pytest

from support import config, fleet
from support.fleet import NOBODY, host, lb_metadata, locality, policy

EVERYONE = {0, 1, 2, 3}
SELECTORS = [{"keys": ["version"]}, {"keys": ["version", "stage"]}, {"keys": ["tags"]}]
DEFAULT = {"fallback_policy": "DEFAULT_SUBSET", "default_subset": {"stage": "dev"}}
NO_DEFAULT = {"fallback_policy": "DEFAULT_SUBSET", "default_subset": {"stage": "none"}}


def selector(**fields):
    return {"subset_selectors": [{"keys": ["version"]}, {"keys": ["stage", "version"], **fields}]}


# Each case has settings, the route's criteria, and the members that they reach.
CASES = {
    "one_key": ({}, {"version": "1"}, {0, 1}),
    "two_keys": ({}, {"version": "1", "stage": "prod"}, {0}),
    "types_differ": ({}, {"version": 2}, {3}),
    "no_such_value": ({}, {"version": "9"}, {NOBODY}),
    "no_such_selector": ({}, {"stage": "prod"}, {NOBODY}),
    "no_criteria": ({}, {}, {NOBODY}),
    "any_endpoint": ({"fallback_policy": "ANY_ENDPOINT"}, {"version": "9"}, EVERYONE),
    "default_subset": (DEFAULT, {}, {1}),
    "empty_default": (NO_DEFAULT, {}, {NOBODY}),
    "panic_mode_any": (NO_DEFAULT | {"panic_mode_any": True}, {}, EVERYONE),
    "panic_needs_a_fallback": ({"panic_mode_any": True}, {}, {NOBODY}),
    "whole_list": ({}, {"tags": ["a,", "b"]}, {0}),
    "list_item": ({}, {"tags": "b"}, {1}),
    "list_as_any": ({"list_as_any": True}, {"tags": "b"}, {0, 1}),
    "selector_refuses": (
        DEFAULT | selector(fallback_policy="NO_FALLBACK"),
        {"version": "9", "stage": "x"},
        {NOBODY},
    ),
    "selector_takes_any": (
        selector(fallback_policy="ANY_ENDPOINT"),
        {"version": "9", "stage": "x"},
        EVERYONE,
    ),
    "fewer_keys": (
        selector(fallback_policy="KEYS_SUBSET", fallback_keys_subset=["version"]),
        {"version": "1", "stage": "x"},
        {0, 1},
    ),
    "single_host": (
        {"subset_selectors": [{"keys": ["version"], "single_host_per_subset": True}]},
        {"version": "1"},
        {0},
    ),
    "fallback_list": (
        {"metadata_fallback_policy": "FALLBACK_LIST"},
        {"version": "1", "fallback_list": [{"version": "9"}, {"stage": "dev"}, {"version": "2"}]},
        {1},
    ),
    "redundant_key": ({}, {"version": "1", "stage": "dev", "x": "y"}, {NOBODY}),
}
POLICY_CASES = CASES | {
    "redundant_allowed": (
        {"allow_redundant_keys": True},
        {"version": "1", "stage": "dev", "x": "y"},
        {1},
    ),
}
FORMS = {"legacy": CASES, "policy": POLICY_CASES}


def subset_fields(form, settings):
    settings = {"subset_selectors": SELECTORS} | settings
    if form == "legacy":
        return {"lb_subset_config": settings}
    inner = policy("round_robin")
    return {"load_balancing_policy": policy("subset", subset_lb_policy=inner, **settings)}


@pytest.fixture(scope="module")
def site(shared_rig):
    m = fleet.members(shared_rig, 4)
    hosts = [
        host(m[0], version="1", stage="prod", tags=["a,", "b"]),
        host(m[1], version="1", stage="dev", tags="b"),
        host(m[2], version="2", stage="prod"),
        host(m[3], version=2),
    ]
    routes, clusters = [], []
    for form, cases in FORMS.items():
        for case, (settings, criteria, _) in cases.items():
            name = f"{form}_{case}"
            match = {"metadata_match": lb_metadata(**criteria)} if criteria else {}
            routes.append(config.route({"path": f"/{name}"}, name, **match))
            clusters.append(config.cluster(*hosts, name=name, **subset_fields(form, settings)))
    return shared_rig.serve(config.hcm(*routes), *clusters)


@pytest.mark.parametrize(("form", "case"), [(form, case) for form in FORMS for case in FORMS[form]])
def test_members_reached(site, form, case):
    assert set(fleet.tally(site, 8, path=f"/{form}_{case}")) == FORMS[form][case][2]


@pytest.mark.parametrize(("scaled", "shares"), [(False, {0: 2, 2: 1}), (True, {0: 1, 2: 1})])
def test_locality_weights_in_a_subset(rig, scaled, shares):
    m = fleet.members(rig, 3)
    settings = {"locality_weight_aware": True, "scale_locality_weight": scaled}
    cluster = fleet.grouped(
        locality(host(m[0], version="1"), host(m[1], version="2"), zone="a", weight=20),
        locality(host(m[2], version="1"), zone="b", weight=10),
        common_lb_config={"locality_weighted_lb_config": {}},
        **subset_fields("legacy", settings),
    )
    site = fleet.serve(rig, {"backend": cluster}, metadata_match=lb_metadata(version="1"))
    fleet.assert_shares(site, "backend", shares)
    assert site.proxy.stats()["cluster.backend.lb_subsets_selected"] == fleet.SAMPLE_SIZE
