"""An independent judge of contact: coal on a URDF's own triangles, which Pinocchio places."""

import itertools

import coal
import numpy as np
import pinocchio as pin

SURVEY = 60  # Postures that tell which pairs touch by design.


def random_posture(arm, rng):
    """Within one turn, and a little inside the limits."""
    return rng.uniform(
        np.maximum(arm.limits.lower, -np.pi) + 0.05, np.minimum(arm.limits.upper, np.pi) - 0.05
    )


class Judge:
    """It checks links that are two or more joints apart, unless they touch in most postures."""

    def __init__(self, arm, urdf, package_dirs=()):
        self.arm, self.model = arm, pin.buildModelFromUrdf(str(urdf))
        folders = [str(each) for each in (*package_dirs, urdf.parent)]
        self.geometry = pin.buildGeomFromUrdf(self.model, str(urdf), pin.COLLISION, package_dirs=folders)
        self._data, self._placed = self.model.createData(), pin.GeometryData(self.geometry)
        self._joints = [self.model.joints[self.model.getJointId(name)] for name in arm.joint_names]
        self._rest = np.clip(
            pin.neutral(self.model), self.model.lowerPositionLimit, self.model.upperPositionLimit
        )
        self._objects = objects = list(self.geometry.geometryObjects)
        self.links = [self.model.frames[each.parentFrame].name for each in objects]
        self._shapes = [each.geometry for each in objects]
        for shape in self._shapes:
            shape.computeLocalAABB()
        self._radii = np.array([shape.aabb_radius for shape in self._shapes])
        driven = {joint.id for joint in self._joints}
        movers = [driven.intersection(self.model.supports[each.parentJoint]) for each in objects]
        self.moving = [index for index, joints in enumerate(movers) if joints]
        self.obstacles, parents = [], self.model.parents
        self.pairs = [
            (a, b)
            for a, b in itertools.combinations(range(len(objects)), 2)
            if movers[a] != movers[b]
            and objects[a].parentJoint != parents[objects[b].parentJoint]
            and objects[b].parentJoint != parents[objects[a].parentJoint]
        ]
        rng = np.random.default_rng(0)
        seen = [
            {self._names(*pair) for pair in self._own(random_posture(arm, rng), 0.0)} for _ in range(SURVEY)
        ]
        self.pairs = [
            pair for pair in self.pairs if sum(self._names(*pair) in each for each in seen) <= SURVEY / 2
        ]

    def set_scene(self, shapes):
        """Boxes and balls, in the base frame."""
        self.obstacles = [
            (
                shape.name,
                coal.Box(*shape.size) if hasattr(shape, "size") else coal.Sphere(shape.radius),
                coal.Transform3s(np.array(shape.rotation), np.array(shape.centre)),
            )
            for shape in shapes
        ]

    def touching(self, q, own=0.0, scene=0.0):
        """The names of the first pair that is nearer than these gaps, or `None`."""
        for pair in self._own(q, own):
            return self._names(*pair)
        for index, (name, shape, pose) in itertools.product(self.moving, self.obstacles):
            if _within(self._shapes[index], self._poses[index], shape, pose, scene):
                return self.links[index], name
        return None

    def gaps(self, q):
        """The distance from each moving link to the scene."""
        self._place(q)
        gaps = {}
        for index, (_, shape, pose) in itertools.product(self.moving, self.obstacles):
            gap = _distance(self._shapes[index], self._poses[index], shape, pose)
            gaps[self.links[index]] = min(gap, gaps.get(self.links[index], np.inf))
        return gaps

    def gap(self, q):
        return min(self.gaps(q).values())

    def distance(self, q, first, second):
        """Between two links."""
        self._place(q)
        a, b = ([index for index, link in enumerate(self.links) if link == name] for name in (first, second))
        shapes, poses = self._shapes, self._poses
        return min(_distance(shapes[i], poses[i], shapes[j], poses[j]) for i, j in itertools.product(a, b))

    def _names(self, a, b):
        return self.links[a], self.links[b]

    def _own(self, q, gap):
        self._place(q)
        centres = np.array(
            [pose.transform(s.aabb_center) for pose, s in zip(self._poses, self._shapes, strict=True)]
        )
        a, b = np.array(self.pairs).T
        near = np.linalg.norm(centres[a] - centres[b], axis=1) < self._radii[a] + self._radii[b] + gap
        for i, j in itertools.compress(self.pairs, near):
            if _within(self._shapes[i], self._poses[i], self._shapes[j], self._poses[j], gap):
                yield i, j

    def _place(self, q):
        full = self._rest.copy()
        for joint, value in zip(self._joints, q, strict=True):
            full[joint.idx_q : joint.idx_q + joint.nq] = (
                (np.cos(value), np.sin(value)) if joint.nq == 2 else value
            )
        pin.updateGeometryPlacements(self.model, self._data, self.geometry, self._placed, full)
        base = pin.updateFramePlacement(
            self.model, self._data, self.model.getFrameId(self.arm.base, pin.BODY)
        )
        poses = map(base.actInv, self._placed.oMg)
        self._poses = [coal.Transform3s(pose.rotation, pose.translation) for pose in poses]


def _within(a, at_a, b, at_b, gap):
    request = coal.CollisionRequest()
    request.security_margin = gap
    return coal.collide(a, at_a, b, at_b, request, coal.CollisionResult()) > 0


def _distance(a, at_a, b, at_b):
    return coal.distance(a, at_a, b, at_b, coal.DistanceRequest(), coal.DistanceResult())
