//! Where a slow frame spent its time, and what finding that out costs the game.

use super::games::Game;
use crate::{
    c_abi::succeed,
    harness::{Pipeline, get},
};

#[test]
fn a_slow_frame_has_its_line_and_is_in_the_flame_graph_of_its_build() {
    for (source, functions) in
        [("bugs.c", ["find_path", "run_frame"]), ("bugs.rs", ["bugs::find_path", "bugs::run_frame"])]
    {
        let pipeline = Pipeline::start();
        let game = Game::named(&pipeline, source);

        game.assert_at(&game.lag(), "slow", &functions);

        let page = |build| get(&format!("{}/slow-frames?build={build}", pipeline.api)).text;
        assert!(functions.iter().all(|function| page("1.0").contains(&format!("<title>{function}\n"))));
        assert!(!page("2.0").contains(functions[0]));
    }
}

/// The signals in healthy frames and in others, and the seconds played.
fn interruptions(game: &Game<'_>, stacks: &str, frames_and_work_ms: [&str; 2]) -> [f64; 3] {
    let mut command = game.alone(&frames_and_work_ms);
    let counts = succeed(command.env("MATCHSPOOL_STACKS", stacks).env("MATCHSPOOL_MAX_SPIKES", "10000"));
    counts.split_whitespace().map(|word| word.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn only_slow_frames_are_interrupted_and_those_up_to_a_cap() {
    let pipeline = Pipeline::start();
    let game = Game::build(&pipeline, "interruptions.c", "1.0", &[]);

    assert_eq!(interruptions(&game, "all", ["100", "18"])[0], 0.0);
    assert_eq!(interruptions(&game, "crashes", ["5", "100"])[1], 0.0);
    // Without the cap, each of these frames would get over 10.
    let [_, signals, seconds] = interruptions(&game, "all", ["30", "100"]);
    assert!(signals > 0.0 && signals <= 100.0 + 20.0 * seconds + 5.0, "{signals} in {seconds} s");
}
