"""Which objects are baked and cleared together, since the keys of one are wrong without the other's."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache

from ..core.actor import Outcome
from ..core.events import STRIKES
from ..run import damage
from ..run.graph import Edge, reachable
from ..run.state import SimState

_TOGETHER = Edge.LEADS | Edge.FIRES_AT | Edge.VIEWS | Edge.TOUCHES
_KEYED_WITH = Edge.DAMAGES | Edge.CUES | Edge.SHARES_RIG


def partners(
    state: SimState, outcomes: Mapping[str, Outcome], chosen: Collection[str]
) -> dict[str, set[str]]:
    """Returns the chosen actors and all that go with them, each with its own partners."""
    _link_events(state, outcomes)

    @cache
    def direct(name: str) -> set[str]:
        # Among the objects that an actor needs, only those with a behavior get keys.
        found = state.graph.sources(name, _TOGETHER) & state.actors.keys()
        found |= state.graph.sources(name, _KEYED_WITH)
        return {state.actors[other].owner if other in state.actors else other for other in found} - {name}

    return {name: direct(name) for name in sorted(reachable(chosen, direct))}


def _link_events(state: SimState, outcomes: Mapping[str, Outcome]) -> None:
    """Adds to the graph what has happened: who touched and who destroyed whom."""
    graph = state.graph
    hierarchy = state.hierarchy
    dead = state.fates.deaths.keys() - state.shots.keys()
    touched: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes.values():
        touched[outcome.actor.owner].update([event.other for event in outcome.events if event.other])
    for name, others in touched.items():
        graph.link_movers(name, others, Edge.TOUCHES)
        graph.link(name, dead & others, Edge.DAMAGES)
    for victim in dead:  # How a victim vanishes bears on the keys of the actors that hang from it.
        graph.join(victim, hierarchy.held_by(victim) & outcomes.keys(), Edge.DAMAGES)
        guns = (gun for bone, gun in hierarchy.bone_actors.items() if bone.rig in hierarchy.parts(victim))
        graph.join(victim, guns, Edge.SHARES_RIG)
    for name, timeline in state.timelines.items():
        actor = timeline.first
        graph.join(name, filter(None, [actor.wreck]), Edge.DAMAGES)
        others = {*actor.sources(), *(firing.other for firing in timeline.firings if firing.other)}
        # A cue depends on its source whether or not it fires, and a source may be moved by an actor above it.
        movers = {above for other in others for above in hierarchy.lineage(other)}
        graph.join(actor.owner, {outcomes[each].actor.owner for each in movers & outcomes.keys()}, Edge.CUES)
    for outcome in outcomes.values() if state.acts else ():  # A flinch is baked with what causes it.
        struck = {
            state.view.victim(each.other) for each in outcome.events if each.kind in STRIKES and each.other
        }
        graph.join(
            outcome.actor.owner,
            [name for name in struck & state.acts.keys() if state.acts[name].hits],
            Edge.DAMAGES,
        )
    for blow in damage.landed(state, state.clock.end):
        if blow.victim in dead:
            victim = state.actors[blow.victim].owner if blow.victim in state.actors else blow.victim
            graph.join(victim, [outcomes[blow.dealer].actor.owner], Edge.DAMAGES)
