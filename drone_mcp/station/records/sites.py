"""The site as each flight found it. Tracks are in site metres, which need their own origin."""

from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.orm import Session

from drone_mcp.airspace.fence import Fence
from drone_mcp.airspace.frame import SiteFrame
from drone_mcp.airspace.places import Place
from drone_mcp.airspace.site import Site
from drone_mcp.airspace.terrain import FLAT, Terrain
from drone_mcp.airspace.zone import Zone
from drone_mcp.api.record_views import FlownSite, LaterFence
from drone_mcp.api.schemas import FenceView, Origin, Pad, PlaceView, SiteLayout, TerrainView
from drone_mcp.refusal import Refusal
from drone_mcp.station.db.store import Store
from drone_mcp.station.db.tables import MissionRow, PlanRow, SiteRow, TerrainRow
from drone_mcp.station.jobs import basis_of
from drone_mcp.station.views import fence_view, moment


def layout_of(site: Site, fence: Fence, changed_by: str, ground: bool = False) -> SiteLayout:
    return SiteLayout(
        name=site.name,
        origin=Origin(lat=site.frame.lat, lon=site.frame.lon, alt_m=site.frame.alt_m),
        fence=fence_view(fence, changed_by),
        terrain=_terrain(fence, ground),
        places=[PlaceView.model_validate(place, from_attributes=True) for place in site.places],
        pads=[
            Pad(
                vehicle=vehicle.name,
                east_m=round(vehicle.pad[0], 3),
                north_m=round(vehicle.pad[1], 3),
                alt_m=round(vehicle.pad[2], 3),
                autopilot=vehicle.autopilot,
                endurance_s=vehicle.endurance_s,
                camera=vehicle.camera,
                serial_number=vehicle.serial_number,
            )
            for vehicle in site.vehicles
        ],
    )


def keep(store: Store, site: Site, fence: Fence, changed_by: str) -> int:
    """The number under which the site is stored as it is now."""
    layout = layout_of(site, fence, changed_by).model_dump(mode="json")
    basis, terrain = basis_of(site, fence), site.ground.digest
    with store.write() as session:
        row = session.scalar(sa.select(SiteRow).order_by(SiteRow.number.desc()).limit(1))
        if row is None or (row.basis, row.layout) != (basis, layout):
            row = SiteRow(since=store.clock(), basis=basis, terrain=terrain, layout=layout)
            session.add(row)
        if terrain and not session.scalar(sa.select(TerrainRow.digest).filter_by(digest=terrain)):
            session.add(TerrainRow(digest=terrain, ground=site.ground.to_json()))
        session.flush()
        return row.number


def assume_for_earlier_missions(session: Session, site: Site, number: int) -> None:
    """They keep the first site that they meet, unless their plan names one that comes later."""
    plans = sa.select(PlanRow.id).where(PlanRow.basis.startswith(site.digest))
    alike = sa.select(SiteRow.number).where(SiteRow.basis.startswith(site.digest))
    better = MissionRow.site_assumed & MissionRow.plan_id.in_(plans) & MissionRow.site.not_in(alike)
    earlier = sa.update(MissionRow).where(MissionRow.site.is_(None) | better)
    session.execute(earlier.values(site=number, site_assumed=True))


def flown_site(
    store: Store, number: int | None, assumed: bool, until: float | None, ground: bool = False
) -> FlownSite:
    if number is None:
        raise Refusal(
            "origin_unknown",
            "This flight was stored before origins were kept, and no station has run here since.",
            "Start the station once, with the site file that it was flown with.",
        )
    with store.read() as session:
        row = session.get_one(SiteRow, number)
        later = sa.select(SiteRow).where(SiteRow.number > number).order_by(SiteRow.number)
        later = later.where(SiteRow.since < (until or store.clock()))
        changes = [
            LaterFence(since=moment(change.since), fence=change.layout["fence"])
            for change in (() if assumed else session.scalars(later))
            if change.layout["origin"] == row.layout["origin"]
        ]
        site = FlownSite(**row.layout, assumed=assumed, later_fences=changes)
        if ground and site.terrain:
            site.terrain.ground = session.get_one(TerrainRow, row.terrain).ground
    return site


def site_of_mission(store: Store, row: MissionRow, ground: bool = False) -> FlownSite:
    return flown_site(store, row.site, row.site_assumed, row.ended_at, ground)


def frame_of(layout: SiteLayout) -> SiteFrame:
    return SiteFrame(layout.origin.lat, layout.origin.lon, layout.origin.alt_m)


def zones_of(fence: FenceView) -> list[Zone]:
    return [Zone.from_json(zone.model_dump(exclude={"area_m2"})) for zone in fence.zones]


def site_of_plan(store: Store, present: Site, plan: PlanRow) -> Site:
    """`present`, or if the site file has changed since, the site that the plan was made for."""
    if plan.basis.startswith(present.digest):
        return present
    flown = sa.select(MissionRow.site).filter_by(plan_id=plan.id).scalar_subquery()
    query = sa.select(SiteRow).where((SiteRow.basis == plan.basis) | (SiteRow.number == flown))
    with store.read() as session:
        row = session.scalar(query.order_by((SiteRow.basis == plan.basis).desc()).limit(1))
        if row is None:
            return present
        ground = present.ground if row.terrain == present.ground.digest else FLAT
        if row.terrain != ground.digest:
            ground = Terrain.from_json(session.get_one(TerrainRow, row.terrain).ground)
    then = SiteLayout.model_validate(row.layout)
    pads = {pad.vehicle: (pad.east_m, pad.north_m, pad.alt_m) for pad in then.pads}
    return replace(
        present,
        frame=frame_of(then),
        fence=Fence(zones_of(then.fence)),
        ground=ground,
        vehicles=tuple(replace(present.vehicles[0], name=v, pad=pad) for v, pad in pads.items()),
        places=tuple(
            Place(p.name, p.east_m, p.north_m, tuple(map(tuple, p.rings))) for p in then.places
        ),
    )


def _terrain(fence: Fence, whole: bool) -> TerrainView | None:
    ground = fence.ground
    if ground.flat:
        return None
    lowest_m, highest_m = (round(alt_m, 1) for alt_m in ground.range_in(fence.footprint))
    return TerrainView(
        file=ground.name if ground.modelled else None,
        lowest_m=lowest_m,
        highest_m=highest_m,
        ground=ground.to_json() if whole else None,
    )
