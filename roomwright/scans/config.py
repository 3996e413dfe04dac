"""The thresholds of reconstruction. Lengths are shares of the object's longest side unless they say otherwise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cleaning:
    fewest_points: int = 50
    most_points: int = 6000
    stray_distance: float = 0.025  # a point whose third neighbour is further off than this is a stray
    floor_band: float = 0.012  # points this near the floor, with nothing standing on them, are floor
    patch_gap: float = 0.03  # points further apart than this lie on separate patches
    largest_scrap: float = 0.15  # a separate patch with less than this share of the points is judged as a whole
    scrap_probability: float = 0.35  # and is dropped if its mean probability of being clutter is above this
    point_probability: float = 0.6  # elsewhere, points are dropped one by one above this
    passes: int = 3  # clutter distorts the model's frame, so the scan is judged again without it
    settled: float = 0.01  # until a pass drops less than this share


@dataclass(frozen=True)
class Registration:
    sample_spacing: float = 0.022
    normal_weight: float = 0.045  # in matching points, normals at right angles count as this far apart
    least_tolerance: float = 0.006  # surfaces this close agree, however quiet the scanner
    noise_tolerance: float = 1.6  # as do those within this many deviations of its noise
    conflict_tolerances: float = 1.8  # parallel surfaces further apart than this many tolerances conflict
    # How far apart matched points may be at each step of ICP.
    rough_reaches: tuple[float, ...] = (0.08, 0.065, 0.05, 0.04)
    fine_reaches: tuple[float, ...] = (0.035, 0.03, 0.03)
    polishing_reaches: tuple[float, ...] = (0.07, 0.055, 0.04, 0.03, 0.03)
    # What a point's distance from the guessed shape counts for, beside its distance from measured points.
    rough_guess_weight: float = 0.12
    fine_guess_weight: float = 0.03
    burial_weight: float = 1.5
    long_side_merit: float = 0.06  # for a mirror plane that halves the longer side, as most do
    close_merit: float = 0.12  # a second-best heading within this of the best is refined too


@dataclass(frozen=True)
class Visibility:
    distance: float = 2.0  # at which the scanner is taken to stand
    cell: float = 0.024  # of the depth buffers
    depth: float = 0.05  # how far before a point another must be to hide it
    grazing: float = 0.15  # the least cosine between a point's normal and a view that sees it
    least_gain: float = 0.04  # the share of points that one more view must explain
    alternatives: int = 3


@dataclass(frozen=True)
class Clustering:
    """A match's `agreement`, `conflict`, `adrift` and `surprise` are shares of its points: see `registration.Match`."""

    most_height_ratio: float = 1.6  # guessed shapes that differ more in height are not even compared
    least_agreement: float = 0.1
    conflict_per_agreement: float = 0.25
    most_surprise: float = 0.42
    match_buried: float = 0.05
    doubtful_adrift: float = 0.1  # above this, the model's affinity must also speak for a match
    least_affinity: float = 1.5  # log odds; three in four training pairs are alike, so no evidence gives 1.1
    # Scans whose guessed shapes coincide this well are pooled even if few of their points overlap.
    coinciding_surprise: float = 0.22
    coinciding_adrift: float = 0.05
    coinciding_agreement: float = 0.025
    mirror_agreement: float = 0.04
    mirror_conflict: float = 0.01
    mirror_conflict_per_agreement: float = 0.13
    mirror_adrift: float = 0.15
    most_buried: float = 0.04
    second_mirror_agreement: float = 0.72
    second_mirror_adrift: float = 0.003
    asymmetry_distance: float = 0.025
    most_asymmetry: float = 0.02  # the share of a symmetric shape's image that may be refused and that far off
    square_mirror: float = 0.06  # radians; a plane further than this from the shape's axes is not used
    pooled_spacing: float = 0.008


@dataclass(frozen=True)
class Articulation:
    top_flatness: float = 0.03
    narrowest_top: float = 0.12
    least_top: float = 0.5  # the top's share of the plan
    least_squareness: float = 0.9  # and of its own rectangle
    least_side: float = 0.4  # the share of the body that is filled in side view
    sticks_out: float = 0.04  # beyond the top, for a part to count as open
    least_reach: float = 0.13
    least_detached_share: float = 0.08
    least_moving_share: float = 0.02
    tallest_drawer: float = 0.45  # of the height
    most_adrift: float = 0.015  # of two copies that seem shut, for them to share a mesh
    most_shared: float = 0.6  # a part is fixed after all if every copy's guess has more than this share of it


@dataclass(frozen=True)
class Sampling:
    coupled: bool = True
    least_affinity: float = 1.2  # log odds below which attention between two shapes starts to shut
    bases: bool = True  # whether unseen bases are drawn from the catalogue
    largest_group: int = 9  # shapes that are generated together
    frames: int = 4  # the backbone reads each scan in this many frames, shifted and mirrored
    samples: int = 4
    times: tuple[float, ...] = (0.8, 0.62)  # where the denoiser runs; none gives the mean shape
    temperature: float = 0.6  # the deviation of the noise
    widest_padding: float = 0.24
    narrowest_padding: float = 0.15
    # A sample's cost is its mean distance from the others, plus these times each of its faults.
    misfit_weight: float = 1.0
    seen_space_weight: float = 0.3
    loose_weight: float = 0.1
    toppling_cost: float = 0.004
    surface_level: float = 0.01  # the coarse field blurs thin parts, so solid is where it is below this
    uncertain_distance: float = 0.016  # the samples disagree where their mean distance from the surface is above this


@dataclass(frozen=True)
class Bases:
    slab_section: float = 0.55  # a seat or top has more than this share of the largest level section
    shortest: float = 0.1
    knee: float = 0.55  # of the slab's height; legs that reach this low are carried on down, and not replaced
    base_top: float = 0.75  # points lower than this guide the choice of a base, and then give way to it
    most_seen: float = 0.01  # the share of the points that may be lower than that
    # Beside the correlation with the mean shape: the cost of each unit of log stretch, and of facing another way.
    stretch_cost: float = 0.15
    turning_cost: float = 0.03
    temperature: float = 0.02
    overlap: float = 0.025
    girth: float = 0.006  # added to a base's radius, since its inside is not told from its outside


@dataclass(frozen=True)
class Fitting:
    bend_radius: float = 0.04
    most_bend: float = 0.03
    most_watchers: int = 3  # scans whose likely lines of sight are cleared, where no positions are given


@dataclass(frozen=True)
class Surface:
    voxel: float = 0.01
    # The rest are in voxels.
    offset: float = 0.55  # marching cubes runs this far outside the surface, so that sheets and wires stay whole
    thinnest: float = 0.4
    longest_bridge: float = 7.0  # a loose part this near the body is joined to it
    bridge_radius: float = 1.1
    floating: float = 10.0  # a body that ends this far above the floor, with only scraps below, has no base
    smallest_part: float = 0.02  # of the body's volume; smaller loose parts are dropped unless they were measured
    widest_leg: float = 13.0
    shortest_leg: int = 4
    stump_heights: tuple[float, ...] = (0.28, 0.55)  # shares of the height, below which legs are carried to the floor
    crease: float = 0.35  # radians between normals on either side of an edge
    flat_angle: float = 0.2  # radians within which a face's normal counts as along a plane's
    flat_deviation: float = 0.3  # a region that is this near a plane is put on it
    smallest_flat: float = 60.0  # square voxels
    square_angle: float = 0.03  # radians within which a plane is made exactly level or plumb
    simplify_error: float = 0.04  # edges that move the surface less than this are collapsed even within the budget
    most_faces: int = 20_000


@dataclass(frozen=True)
class Colouring:
    spacing: float = 0.005
    reach: float = 0.025  # a vertex takes the colour of points this near
    height_weight: float = 4.0  # elsewhere, a difference in height counts this many times one across
    same_colour: float = 30.0  # sRGB distance within which copies share their colours
    edge_weight: float = 0.003  # in decimation, the voxels of error that one step of sRGB counts for


@dataclass(frozen=True)
class Twin:
    most_faces: int = 2999
    categories: int = 4  # that are searched in depth when none is given
    trial_styles: int = 5  # of each plausible category, to choose those
    styles: int = 220
    finalists: int = 3
    far: float = 0.025  # a twin whose mean distance from the scan is above this is flagged


@dataclass(frozen=True)
class Doubts:
    """When a result is flagged as probably wrong."""

    near: float = 0.012  # a vertex this near a point was observed
    generated_share: float = 0.6
    uncertain_share: float = 0.12
    dropped_share: float = 0.25
    unfamiliar_distance: float = 0.014
    unfamiliar_share: float = 0.14
    unexplained_distance: float = 0.03
    unexplained_share: float = 0.05


CLEANING, REGISTRATION, CLUSTERING, ARTICULATION = Cleaning(), Registration(), Clustering(), Articulation()
VISIBILITY, BASES, FITTING = Visibility(), Bases(), Fitting()
SAMPLING, SURFACE, COLOURING, TWIN, DOUBTS = Sampling(), Surface(), Colouring(), Twin(), Doubts()
