from weldcrawler.safety.stability import StabilityConditions


def test_a_survey_turns_aside_at_a_stainless_insert_without_losing_its_grip(survey):
    insert = {"u": 1, "v": 0.9, "radius": 0.3, "strength": 0, "edge": 0.01}
    rig = survey([[1 + 0.2j, 1 + 2.2j]], 1 + 0.23j, 90, weak_patches=[insert]).begin()
    conditions = StabilityConditions(rig.robot, rig.footprint.places)

    def is_beside_the_seam():
        loads = conditions.loads(rig.robot.max_payload, rig.pose.heading)
        assert conditions.margin(rig.world.pulls(rig.footprint, rig.pose), loads) > 1.2
        return abs(rig.pose.place.real - 1) > 0.1

    rig.until(is_beside_the_seam, 30)
    assert rig.runner.latest["run/state"].phase == "detour"


def test_a_survey_does_not_set_off_on_a_shell_that_would_stall_it(survey):
    wall = {"shape": "cylinder", "diameter": 1.5, "height": 1.2}
    rig = survey([[1 + 0.3j, 1 + 0.7j]], 1 + 0.32j, 90, wall).begin()
    ending = rig.finish()
    assert ending.outcome == "fault"
    assert ending.reason.startswith("the magnets pull 689 N on this wall")
    assert rig.pose.place == 1 + 0.32j
