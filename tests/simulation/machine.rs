//! The machine under a service: its disk, its clock, and the ways in which they fail.

use matchspool_queue::{Error, Fault, MemoryDisk};

use crate::world::{Scene, Spell};

pub(crate) struct Machine<S> {
    disk: MemoryDisk,
    /// `None` while it is down.
    pub(crate) service: Option<S>,
    clock_error_ms: i64,
    down: Spell,
    disk_fault: Option<Spell>,
    /// The next write that fails is where the machine dies, in the middle of a commit.
    is_doomed: bool,
}

impl<S> Machine<S> {
    pub(crate) fn new() -> Self {
        let (down, disk_fault) = Default::default();
        Self { disk: MemoryDisk::default(), service: None, clock_error_ms: 0, down, disk_fault, is_doomed: false }
    }

    pub(crate) fn clock_ms(&self, scene: &Scene<'_>) -> i64 {
        scene.unix_ms() + self.clock_error_ms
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
        if self.service.is_some() && scene.strikes("a service dies", 40) {
            self.die(scene);
        }

        if self.service.is_none() && !self.down.lasts(scene) {
            let opened = open(self.disk.clone(), self.clock_ms(scene));
            self.service = self.survive(scene, opened)?;
        }
        Ok(())
    }

    /// Takes the outcome of a storage call. It may fail, but no fault here may damage the file.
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
