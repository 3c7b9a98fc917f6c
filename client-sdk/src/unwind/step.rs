//! From one frame's registers to those of its caller.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, Encoding, EndianSlice, Evaluation, EvaluationResult,
    EvaluationStorage, LittleEndian, Location, Piece, Register, RegisterRule, UnwindContext, UnwindContextStorage,
    UnwindExpression, UnwindSection, UnwindTableRow, Value,
};

use super::{
    memory::{Memory, field},
    modules::LoadedModule,
    processor::{self, FRAME_POINTER, PROGRAM_COUNTER, RETURN_ADDRESS, STACK_POINTER},
    registers::Registers,
};

/// A function's rules must fit in this. Those of the largest functions take a few KiB.
const MAX_RULE_BYTES: usize = 16 << 10;
const MAX_EXPRESSION_STEPS: u32 = 64;

/// The version and the encodings with which every linker writes `.eh_frame_hdr`.
const INDEX_FORMAT: [u8; 4] = [1, 0x1b, 0x03, 0x3b];

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// What a step works in.
pub(super) struct Stepper {
    context: UnwindContext<usize, OffHeap>,
    /// A copy of one function's rules. A reference to the module itself could outlive it.
    rules: [u8; MAX_RULE_BYTES],
}

#[derive(Default)]
pub(super) struct Step {
    /// The address at which the frame's function begins.
    pub(super) function: Option<u64>,
    /// `None` if the frame has no caller, or that cannot be found.
    pub(super) caller: Option<Registers>,
    pub(super) is_outermost: bool,
    /// The frame is the kernel's way back from a signal handler, so its "caller" was interrupted.
    pub(super) is_signal_return: bool,
    /// The frame's own caller cannot be told, and `caller` is the one before that.
    pub(super) skips_caller: bool,
}

/// What the rules of one frame are applied to.
struct Frame<'a, M> {
    memory: &'a M,
    registers: &'a Registers,
    section: &'a EhFrame<Bytes<'a>>,
    encoding: Encoding,
}

struct OffHeap;

impl UnwindContextStorage<usize> for OffHeap {
    type Rules = [(Register, RegisterRule<usize>); 40];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

impl<'a> EvaluationStorage<Bytes<'a>> for OffHeap {
    type Stack = [Value; 16];
    type ExpressionStack = [(Bytes<'a>, Bytes<'a>); 1];
    type Result = [Piece<Bytes<'a>>; 1];
}

impl Stepper {
    pub(super) fn new() -> Self {
        Self { context: UnwindContext::new_in(), rules: [0; _] }
    }

    /// `is_exact` says that the frame was stopped at `address`, rather than having made a call there.
    pub(super) fn step(
        &mut self,
        memory: &impl Memory,
        module: Option<&LoadedModule>,
        address: u64,
        registers: &Registers,
        is_exact: bool,
    ) -> Step {
        if let Some(interrupted) = processor::before_signal(memory, registers) {
            return Step { caller: Some(interrupted), is_signal_return: true, ..Step::default() };
        }
        let by_rules = module.and_then(|module| self.by_rules(memory, module.unwind_index?, address, registers));
        let mut step = by_rules.unwrap_or_else(|| {
            let before_bad_call = is_exact.then(|| processor::before_bad_call(memory, registers)).flatten();
            Step {
                caller: before_bad_call.or_else(|| processor::by_frame_pointer(memory, registers)),
                ..Step::default()
            }
        });
        if is_exact && !step.is_outermost && step.caller.as_ref().and_then(Registers::program_counter).is_none() {
            (step.caller, step.skips_caller) = (processor::past_leaf(memory, registers), true);
        }
        // A stack grows one way, except that a handler can have a stack of its own. A function that has made no call
        // need not have used any.
        let is_further_out = |caller: &Registers| match (caller.stack_pointer(), registers.stack_pointer()) {
            (Some(outer), Some(own)) => step.is_signal_return || outer > own || (is_exact && outer == own),
            _ => true,
        };
        let is_code = |caller: &Registers| step.is_signal_return || caller.program_counter() > Some(0);
        step.caller = step.caller.take().filter(|caller| is_further_out(caller) && is_code(caller));
        step
    }

    /// `None` if the module has no rules for `address`.
    fn by_rules(&mut self, memory: &impl Memory, index: u64, address: u64, registers: &Registers) -> Option<Step> {
        let entry = find_entry(memory, index, address)?;
        let (rules, entry_offset) = copy_rules(memory, entry, &mut self.rules)?;
        let mut section = EhFrame::new(rules, LittleEndian);
        section.set_vendor(processor::VENDOR);
        let bases = BaseAddresses::default().set_eh_frame(entry.wrapping_sub(entry_offset as u64));
        let function = section.fde_from_offset(&bases, EhFrameOffset(entry_offset), EhFrame::cie_from_offset).ok()?;
        let row = function.unwind_info_for_address(&section, &bases, &mut self.context, address).ok()?;

        let is_outermost = match row.register(RETURN_ADDRESS) {
            Some(rule) => rule == RegisterRule::Undefined,
            // A link register that has no rule still holds the address.
            None => RETURN_ADDRESS == PROGRAM_COUNTER,
        };
        let registers = &with_base_register(memory, row, function.initial_address()..address, registers.clone());
        let frame = Frame { memory, registers, section: &section, encoding: function.cie().encoding() };
        Some(Step {
            function: Some(function.initial_address()),
            caller: if is_outermost { None } else { frame.caller(row).map(processor::take_return) },
            is_outermost,
            is_signal_return: function.is_signal_trampoline(),
            skips_caller: false,
        })
    }
}

impl<M: Memory> Frame<'_, M> {
    fn caller(&self, row: &UnwindTableRow<usize, OffHeap>) -> Option<Registers> {
        let base = match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                self.registers.get(*register)?.wrapping_add_signed(*offset)
            }
            CfaRule::Expression(expression) => self.evaluate(expression, None)?,
        };
        let unchanged = self.registers.clone().with(STACK_POINTER, Some(base));
        Some(
            row.registers().fold(unchanged, |caller, (register, rule)| {
                caller.with(*register, self.restore(*register, rule, base))
            }),
        )
    }

    /// `base` is the frame's address, which DWARF calls the CFA.
    fn restore(&self, register: Register, rule: &RegisterRule<usize>, base: u64) -> Option<u64> {
        match rule {
            RegisterRule::SameValue => self.registers.get(register),
            RegisterRule::Register(other) => self.registers.get(*other),
            RegisterRule::Offset(offset) => self.memory.word(base.wrapping_add_signed(*offset)),
            RegisterRule::ValOffset(offset) => Some(base.wrapping_add_signed(*offset)),
            RegisterRule::Expression(expression) => self.memory.word(self.evaluate(expression, Some(base))?),
            RegisterRule::ValExpression(expression) => self.evaluate(expression, Some(base)),
            RegisterRule::Undefined | RegisterRule::Architectural | RegisterRule::Constant(_) => None,
        }
    }

    fn evaluate(&self, expression: &UnwindExpression<usize>, base: Option<u64>) -> Option<u64> {
        let mut evaluation = Evaluation::<_, OffHeap>::new_in(expression.get(self.section).ok()?.0, self.encoding);
        evaluation.set_max_iterations(MAX_EXPRESSION_STEPS);
        base.into_iter().for_each(|base| evaluation.set_initial_value(base));
        let mut progress = evaluation.evaluate();
        loop {
            progress = match progress.ok()? {
                EvaluationResult::RequiresMemory { address, .. } => {
                    evaluation.resume_with_memory(Value::Generic(self.memory.word(address)?))
                }
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(Value::Generic(self.registers.get(register)?))
                }
                EvaluationResult::Complete => break,
                _ => return None,
            };
        }
        match evaluation.as_result() {
            [Piece { location: Location::Address { address }, .. }] => Some(*address),
            _ => None,
        }
    }
}

/// Searches the `.eh_frame_hdr` at `index`, and returns the address of the last entry that begins at or before `address`.
fn find_entry(memory: &impl Memory, index: u64, address: u64) -> Option<u64> {
    let header = memory.array::<12>(index).filter(|header| header.starts_with(&INDEX_FORMAT))?;
    let (mut low, mut high, mut found) = (0, field(&header, 8, 4), None);
    while low < high {
        let middle = low.midpoint(high);
        let row = memory.array::<8>(index.wrapping_add(12 + 8 * middle))?;
        let [function, entry] = [0, 4].map(|start| index.wrapping_add_signed((field(&row, start, 4) as i32).into()));
        if function <= address { (low, found) = (middle + 1, Some(entry)) } else { high = middle }
    }
    found
}

/// Makes a small `.eh_frame` of the entry at `entry`, behind the common part that it refers to. Returns that, and where
/// the entry is in it.
fn copy_rules<'a>(memory: &impl Memory, entry: u64, buffer: &'a mut [u8]) -> Option<(&'a [u8], usize)> {
    // Each part begins with its length. An entry then says how far back from there its common part is.
    let reference = entry.wrapping_add(4);
    let common = reference.wrapping_sub(memory.half_word(reference)?.into());
    let (common_bytes, entry_bytes) = (4 + memory.half_word(common)? as usize, 4 + memory.half_word(entry)? as usize);

    let rules = buffer.get_mut(..common_bytes + entry_bytes)?;
    let (common_copy, entry_copy) = rules.split_at_mut(common_bytes);
    memory.read(common, common_copy)?;
    memory.read(entry, entry_copy)?;
    entry_copy.get_mut(4..8)?.copy_from_slice(&(common_bytes as u32 + 4).to_le_bytes());
    Some((rules, common_bytes))
}

/// A frame's rules go by its frame pointer or by its stack pointer. If that one is not known, this works it out from the
/// other. `code` is the frame's function up to where it stands.
fn with_base_register(
    memory: &impl Memory,
    row: &UnwindTableRow<usize, OffHeap>,
    code: Range<u64>,
    registers: Registers,
) -> Registers {
    let &CfaRule::RegisterAndOffset { register: base, offset: base_offset } = row.cfa() else { return registers };
    let saved_at = |rule: &RegisterRule<usize>| match rule {
        RegisterRule::Offset(offset) => Some(offset.unsigned_abs()),
        _ => None,
    };
    let value = registers.get(base).or_else(|| match base {
        FRAME_POINTER => {
            let saved_bytes = row.registers().filter_map(|(_, rule)| saved_at(rule)).max()?;
            processor::find_frame_pointer(memory, code, saved_bytes, registers.stack_pointer()?)
        }
        // The frame pointer points at where the caller's is saved.
        STACK_POINTER => {
            let frame = registers.get(FRAME_POINTER)?.checked_add(saved_at(&row.register(FRAME_POINTER)?)?)?;
            frame.checked_sub_signed(base_offset)
        }
        _ => None,
    });
    registers.with(base, value)
}
