//! Which steps of the long work on ratings are due.

use matchspool_model::{
    command::Command,
    corrections::{Correct, Correction},
};
use matchspool_prepare::Preparer;
use matchspool_queue::Result;

use super::{inheritance, league::League, replay, rescoring::Stretch, settling};
use crate::state::State;

/// The next step of each piece of work that has one. In a cluster, one aggregator makes them for all.
pub fn due_steps(state: &State, preparer: &Preparer) -> Result<Vec<Command>> {
    let (budget, mut stretches) = (state.settings().budget, Vec::new());
    let mut steps = state.store().read(|txn| {
        let mut steps = Vec::from_iter(inheritance::due(txn, preparer, budget)?.map(Command::Inherit));
        let leagues = League::all(txn)?;
        steps.extend(settling::due(txn, state, &leagues)?.into_iter().map(Command::Correct));
        for (project, league) in leagues {
            steps.extend(replay::due(txn, &project, &league, budget)?.map(Command::Correct));
            // Projects are rescored one after another, so that one entry holds one stretch.
            if stretches.is_empty() {
                stretches.extend(Stretch::due(txn, &project, &league, budget)?.map(|stretch| (project, stretch)));
            }
        }
        Ok(steps)
    })?;
    for (project, stretch) in stretches {
        let step = stretch.score(preparer)?.into_step();
        steps.push(Command::Correct(Correct::new(&project, Correction::Rescore(step))));
    }
    Ok(steps)
}
