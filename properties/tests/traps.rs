//! The ways in which a liveness checker goes wrong, each on a system small enough to draw.

use rbacproof_model::{Action, Move, System};
use rbacproof_properties::counterexample;
use stateright::{Checker, Model, Property};

/// States are numbers, starting at zero.
#[derive(Clone, Default)]
struct Drawn {
    /// From, task, to.
    steps: &'static [(u8, usize, u8)],
    faults: &'static [(u8, u8)],
    good: &'static [u8],
}

impl System for Drawn {
    type State = u8;
    type Fault = u8;

    fn initial(&self) -> u8 {
        0
    }

    fn task_count(&self) -> usize {
        3
    }

    fn steps(&self, state: &u8, mut visit: impl FnMut(Move, &u8)) {
        self.steps
            .iter()
            .filter(|(from, ..)| from == state)
            .for_each(|(_, task, to)| visit(Move::of(*task), to));
    }

    fn faults(&self, state: &u8, mut visit: impl FnMut(u8, &u8)) {
        self.faults
            .iter()
            .filter(|(from, _)| from == state)
            .for_each(|(_, to)| visit(*to, to));
    }
}

impl Drawn {
    /// The counterexample as text: tasks by letter, a fault as `!`, and the loop in brackets.
    fn violation(&self) -> Option<String> {
        let run = counterexample(self, |state| self.good.contains(state))?;
        let letter = |action: &Action<u8>| match action {
            Action::Step(task) => ['a', 'b', 'c'][*task],
            Action::Fault(_) => '!',
        };
        let text: String = run.actions.iter().map(letter).collect();
        Some(run.loops_from.map_or_else(
            || text.clone(),
            |start| format!("{}({})", &text[..start], &text[start..]),
        ))
    }
}

#[track_caller]
fn assert_violation(
    steps: &'static [(u8, usize, u8)],
    faults: &'static [(u8, u8)],
    good: &'static [u8],
    expected: Option<&str>,
) {
    assert_eq!(
        Drawn {
            steps,
            faults,
            good
        }
        .violation()
        .as_deref(),
        expected
    );
}

#[test]
fn a_state_with_no_way_out_lasts_for_ever() {
    assert_violation(&[(0, 0, 1)], &[], &[0], Some("a"));
    assert_violation(&[(0, 0, 1)], &[], &[1], None);
}

#[test]
fn a_self_loop_is_no_progress() {
    assert_violation(&[(0, 0, 1), (1, 0, 1)], &[], &[2], Some("a(a)"));
}

#[test]
fn a_retry_ends_once_a_task_that_stays_enabled_moves() {
    assert_violation(&[(0, 0, 0), (0, 1, 1), (1, 0, 2)], &[], &[2], None);
}

#[test]
fn a_task_that_is_enabled_only_now_and_then_need_never_move() {
    assert_violation(&[(0, 0, 1), (1, 0, 0), (0, 1, 2)], &[], &[2], Some("(aa)"));
    assert_violation(
        &[(0, 0, 1), (1, 0, 0), (0, 1, 2), (1, 1, 2)],
        &[],
        &[2],
        None,
    );
}

#[test]
fn the_loop_passes_where_the_idle_task_is_not_enabled() {
    // The loop `(baa)` moves both `a` and `b` too, but `c` is enabled all along it.
    let steps = &[
        (0, 0, 1),
        (1, 0, 0),
        (0, 1, 0),
        (1, 1, 2),
        (2, 0, 0),
        (0, 2, 9),
        (1, 2, 9),
    ];
    assert_violation(steps, &[], &[9], Some("(aba)"));
}

#[test]
fn the_loop_makes_a_detour_to_where_the_idle_task_is_not_enabled() {
    // `(aba)` would be shorter, and unfair to `c`, which is enabled everywhere but at 2.
    let steps = &[
        (0, 0, 1),
        (1, 0, 0),
        (2, 0, 0),
        (1, 1, 1),
        (0, 1, 2),
        (0, 2, 9),
        (1, 2, 9),
    ];
    assert_violation(steps, &[], &[9], Some("(ababa)"));
}

#[test]
fn a_cycle_through_a_fault_does_not_go_on_for_ever() {
    assert_violation(&[(0, 0, 1)], &[(1, 0), (0, 0)], &[1], None);
}

#[test]
fn a_fault_can_lead_into_a_cycle() {
    assert_violation(&[(0, 0, 1), (2, 0, 2)], &[(0, 2)], &[1], Some("!(a)"));
}

#[test]
fn fewer_faults_come_before_fewer_steps() {
    assert_violation(
        &[(0, 0, 1), (1, 0, 2), (2, 0, 3)],
        &[(0, 3)],
        &[],
        Some("aaa"),
    );
}

#[test]
fn the_way_in_is_the_shortest_with_that_many_faults() {
    // The earlier fault is found first, and leads the longer way.
    let steps = &[(0, 0, 1), (2, 0, 3), (3, 0, 4), (4, 0, 5)];
    assert_violation(steps, &[(0, 2), (1, 5)], &[1], Some("a!"));
}

#[test]
fn faults_at_one_depth_all_come_before_the_steps_that_follow_them() {
    let steps = &[(0, 0, 1), (0, 1, 2), (3, 0, 4), (4, 0, 5), (5, 0, 6)];
    assert_violation(steps, &[(1, 3), (2, 6)], &[1, 2], Some("b!"));
}

#[test]
fn the_way_in_names_the_fault_that_leads_there() {
    let system = Drawn {
        steps: &[],
        faults: &[(0, 1), (0, 2), (0, 3)],
        good: &[0, 1, 3],
    };
    let run = counterexample(&system, |state| system.good.contains(state)).unwrap();
    assert_eq!(run.actions, [Action::Fault(2)]);
}

#[test]
fn a_goal_must_stay_true() {
    assert_violation(
        &[(0, 0, 1), (1, 0, 2), (2, 0, 1)],
        &[],
        &[0, 1],
        Some("a(aa)"),
    );
}

#[test]
fn a_component_is_not_told_as_though_it_were_a_cycle() {
    // A figure of eight: the loop has to go through the middle twice.
    assert_violation(
        &[(0, 0, 1), (1, 0, 0), (0, 1, 2), (2, 1, 0)],
        &[],
        &[],
        Some("(aabb)"),
    );
}

impl Model for Drawn {
    type State = u8;
    type Action = u8;

    fn init_states(&self) -> Vec<u8> {
        vec![0]
    }

    fn actions(&self, state: &u8, actions: &mut Vec<u8>) {
        self.steps(state, |_, to| actions.push(*to));
    }

    fn next_state(&self, _: &u8, to: u8) -> Option<u8> {
        Some(to)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::eventually("goal", |system: &Self, state| {
            system.good.contains(state)
        })]
    }
}

/// Why liveness is decided here. If this fails, stateright has changed, and is worth a new look.
#[test]
fn staterights_own_eventually_passes_a_retry_that_never_succeeds() {
    let hopeless = Drawn {
        steps: &[(0, 0, 1), (1, 0, 1)],
        good: &[2],
        ..Drawn::default()
    };
    assert!(
        hopeless
            .clone()
            .checker()
            .spawn_bfs()
            .join()
            .discovery("goal")
            .is_none()
    );
    assert!(
        hopeless
            .clone()
            .checker()
            .spawn_dfs()
            .join()
            .discovery("goal")
            .is_none()
    );
    assert!(hopeless.violation().is_some());
}
