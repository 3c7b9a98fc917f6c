//! The machine under a service: its disk, its clock, and the ways in which they fail.

use matchspool_queue::{Disk, Error, Fault, MemoryDisk};

use crate::world::{Scene, Spell};

const WILD_ERROR_MS: i64 = 400 * 86_400_000;
const HEADER_BYTES: usize = 320;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Collector,
    Aggregator,
}

pub(crate) struct Machine<S> {
    role: Role,
    disk: MemoryDisk,
    /// `None` while it is down.
    pub(crate) service: Option<S>,
    clock_error_ms: i64,
    /// For its spell, the clock is off by a further 400 days.
    wild_clock: (Spell, i64),
    down: Spell,
    disk_fault: Option<Spell>,
    /// The next write that fails is where the machine dies, in the middle of a commit.
    is_doomed: bool,
}

impl<S> Machine<S> {
    pub(crate) fn new(role: Role) -> Self {
        let (disk, wild_clock, down, disk_fault) = Default::default();
        Self { role, disk, service: None, clock_error_ms: 0, wild_clock, down, disk_fault, is_doomed: false }
    }

    pub(crate) fn clock_ms(&self, scene: &Scene<'_>) -> i64 {
        let (spell, wild_error_ms) = self.wild_clock;
        scene.unix_ms() + self.clock_error_ms + if spell.lasts(scene) { wild_error_ms } else { 0 }
    }

    /// Lets faults begin and end, and starts the service with `open` when its time has come.
    pub(crate) fn step(
        &mut self,
        scene: &mut Scene<'_>,
        open: impl FnOnce(MemoryDisk, i64) -> Result<S, Error>,
    ) -> Result<(), String> {
        if !self.disk_fault.is_some_and(|spell| spell.lasts(scene)) {
            self.disk.heal();
            (self.disk_fault, self.is_doomed) = (None, false);
            if scene.strikes("I/O errors", 20) {
                self.disk.inject(Fault::IoErrorAfter(scene.random.u32(..25)));
                (self.disk_fault, self.is_doomed) = (Some(scene.spell(3_000)), scene.random.bool());
            } else if scene.strikes("a full disk", 60) {
                self.disk.inject(Fault::Full);
                self.disk_fault = Some(scene.spell(5_000));
            }
        }
        if scene.strikes("a service's clock jumps", 60) {
            self.clock_error_ms = scene.clock_error_ms();
        }
        if scene.wild_clocks == self.role && scene.strikes("a service's clock is 400 days off", 80) {
            self.wild_clock = (scene.spell(3_000), if scene.random.bool() { WILD_ERROR_MS } else { -WILD_ERROR_MS });
        }
        if self.service.is_some() && scene.strikes("a service dies", 40) {
            self.die(scene);
        }

        if self.service.is_none() && !self.down.lasts(scene) {
            if self.disk.file_bytes() > 0 && scene.strikes("a file is damaged", 6) {
                self.damage(scene);
            }
            let opened = open(self.disk.clone(), self.clock_ms(scene));
            self.service = self.survive(scene, opened)?;
        }
        Ok(())
    }

    /// Takes the outcome of a storage call. It may fail, but damage must be dealt with when a file is opened.
    pub(crate) fn survive<T>(&mut self, scene: &mut Scene<'_>, outcome: Result<T, Error>) -> Result<Option<T>, String> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(Error::Io(_)) if self.disk_fault.is_some() => {
                if std::mem::take(&mut self.is_doomed) {
                    scene.note("a death within a commit");
                    self.die(scene);
                }
                Ok(None)
            }
            Err(error) => Err(format!("a store failed on a sound disk: {error}")),
        }
    }

    /// The service dies, and comes back with an empty disk.
    pub(crate) fn replace_disk(&mut self, scene: &mut Scene<'_>) {
        self.die(scene);
        self.disk = MemoryDisk::default();
    }

    /// Breaks the file in a way that touches no row, and so may cost none.
    fn damage(&self, scene: &mut Scene<'_>) {
        let (is_cut, bit) = (scene.random.bool(), scene.random.usize(..8 * HEADER_BYTES));
        self.disk.tamper(|file| if is_cut { file.truncate(file.len() - 1) } else { file[bit / 8] ^= 1 << (bit % 8) });
    }

    fn die(&mut self, scene: &mut Scene<'_>) {
        if scene.random.bool() {
            scene.note("a service loses power");
            self.disk.cut_power();
        } else {
            self.disk.kill();
        }
        (self.service, self.down) = (None, scene.spell(4_000));
    }
}
