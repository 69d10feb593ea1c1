// What Renode's CC2538 lacks for RIOT. Offsets and bits are those of TI's user's guide, SWRU319.

using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.Memory;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Peripherals.Wireless;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Torpor
{
    // The oscillators switch at once. The other registers only keep what was written.
    public class CC2538SystemControl : IDoubleWordPeripheral, IKnownSize
    {
        public CC2538SystemControl(CC2538Radio radio)
        {
            this.radio = radio;
            Reset();
        }

        public long Size => 0x1000;

        // Entries into power mode 1 with the receiver off
        public int Standbys { get; private set; }

        public void Reset()
        {
            Array.Clear(registers, 0, registers.Length);
            registers[ClockControl / 4] = 0x01030101;
        }

        public uint ReadDoubleWord(long offset)
        {
            if(offset != ClockStatus)
            {
                return registers[offset / 4];
            }
            clock32k ^= Sync32k;
            return registers[ClockControl / 4] & MirroredBits | clock32k;
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            registers[offset / 4] = value;
            if(offset == PowerMode && value == 1 && !radio.Listening)
            {
                Standbys++;
            }
        }

        private const long ClockControl = 0x00, ClockStatus = 0x04, PowerMode = 0x58;
        private const uint MirroredBits = 0x01030707, Sync32k = 1 << 26;
        private readonly uint[] registers = new uint[0x400];
        private readonly CC2538Radio radio;
        private uint clock32k;
    }

    // Renode's own controller does not ignore the address bits above the flash's size.
    public class CC2538Flash : IDoubleWordPeripheral, IKnownSize
    {
        public CC2538Flash(MappedMemory flash)
        {
            this.flash = flash;
        }

        public long Size => 0x1000;

        public void Reset()
        {
        }

        // FCTL reads as neither busy nor full, and DIECFG0 as 512 KiB of flash and 32 KiB of RAM.
        public uint ReadDoubleWord(long offset) => offset == DieConfiguration ? 0xb9640240u : 0;

        public void WriteDoubleWord(long offset, uint value)
        {
            if(offset == Address)
            {
                address = value & (FlashSize - 4);
            }
            else if(offset == Control && (value & Erase) != 0)
            {
                flash.SetRange(address & ~(PageSize - 1), PageSize, 0xff);
            }
            else if(offset == WriteData)
            {
                flash.WriteDoubleWord(address, flash.ReadDoubleWord(address) & value);
                address += 4;
            }
        }

        private const long Control = 0x08, Address = 0x0c, WriteData = 0x10, DieConfiguration = 0x14;
        private const uint Erase = 1, PageSize = 0x800, FlashSize = 0x80000;
        private readonly MappedMemory flash;
        private uint address;
    }

    // Half A of a general-purpose timer, as RIOT uses it: 16 bits, periodic, counting down.
    public class CC2538Timer : IDoubleWordPeripheral, IKnownSize
    {
        public CC2538Timer(IMachine machine)
        {
            this.machine = machine;
            timer = new ComparingTimer(machine.ClockSource, SystemClock, this, "a", limit: Top + 1,
                workMode: WorkMode.Periodic, eventEnabled: true, compare: Top);
            timer.CompareReached += () => Interrupt(Match, mask);
        }

        public GPIO IRQ { get; } = new GPIO();

        public long Size => 0x1000;

        public void Reset()
        {
            timer.Reset();
            Interrupt(0, 0);
        }

        public uint ReadDoubleWord(long offset)
        {
            SyncTime();
            switch(offset)
            {
                case Control: return timer.Enabled ? 1u : 0u;
                case Mask: return mask;
                case MaskedStatus: return raised & mask;
                case Value: return Top - (uint)timer.Value & Top;
                default: return 0;
            }
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            SyncTime();
            switch(offset)
            {
                case Control: timer.Enabled = (value & 1) != 0; break;
                case Mask: Interrupt(raised, value); break;
                case Clear: Interrupt(raised & ~value, mask); break;
                case MatchValue: timer.Compare = Top - value & Top; break;
                case Prescaler: timer.Divider = value + 1; break;
            }
        }

        private void SyncTime()
        {
            if(machine.SystemBus.TryGetCurrentCPU(out var cpu))
            {
                cpu.SyncTime();
            }
        }

        private void Interrupt(uint raised, uint mask)
        {
            this.raised = raised;
            this.mask = mask;
            IRQ.Set((raised & mask) != 0);
        }

        private const long Control = 0x0c, Mask = 0x18, MaskedStatus = 0x20, Clear = 0x24;
        private const long MatchValue = 0x30, Prescaler = 0x38, Value = 0x50;
        private const uint Top = 0xffff, Match = 1 << 4, SystemClock = 32000000;
        private readonly IMachine machine;
        private readonly ComparingTimer timer;
        private uint raised, mask;
    }

    // Renode's radio, with air time, a receiver that can be off, and the end of a command program.
    public class CC2538Radio : CC2538RF, IDoubleWordPeripheral, IRadio
    {
        public CC2538Radio(IMachine machine)
        {
            this.machine = machine;
        }

        public bool Listening { get; private set; }

        public new void Reset()
        {
            base.Reset();
            Listening = false;
        }

        public new uint ReadDoubleWord(long offset)
        {
            switch(offset)
            {
                case CspZ: return attemptsLeft;
                case FrameControl: return frameControl;
                default: return base.ReadDoubleWord(offset);
            }
        }

        public new void WriteDoubleWord(long offset, uint value)
        {
            switch(offset)
            {
                case Strobe: Execute(value); return;
                case CspZ: attemptsLeft = value; return;
                case FrameControl: frameControl = value; break;
                case TxFifo: length = value; return;
            }
            base.WriteDoubleWord(offset, value);
        }

        public new void ReceiveFrame(byte[] frame, IRadio sender)
        {
            // Renode's radio acknowledges at once, before the other end can have turned around.
            if(frame.Length == AckLength && sender is CC2538RF)
            {
                After(TurnaroundMicroseconds, () => Hear(frame, sender));
                return;
            }
            Hear(frame, sender);
        }

        private void Hear(byte[] frame, IRadio sender)
        {
            if(!Listening || (frameControl & NoSymbolSearch) != 0)
            {
                return;
            }
            base.ReceiveFrame(frame, sender);
            var flags = base.ReadDoubleWord(Flags1);
            if((flags & TxAckDone) != 0)
            {
                base.WriteDoubleWord(Flags1, flags & ~TxAckDone);
                After(TurnaroundMicroseconds + (AckLength + PreambleBytes) * ByteMicroseconds, () => Raise(TxAckDone));
            }
        }

        // The channel is always clear, so RIOT's program for CSMA-CA stops at its first attempt.
        private void Execute(uint instruction)
        {
            switch(instruction)
            {
                case StartProgram:
                    After(CcaMicroseconds, () => Raise(ProgramStopped));
                    break;
                case TxOn:
                    After((length + PreambleBytes) * ByteMicroseconds, () => base.WriteDoubleWord(Strobe, TxOn));
                    break;
                case RxOn:
                case RfOff:
                    Listening = instruction == RxOn;
                    base.WriteDoubleWord(Strobe, Listening ? RxOn : RenodesRfOff);
                    break;
                case FlushRx:
                case FlushTx:
                    base.WriteDoubleWord(Strobe, instruction);
                    break;
            }
        }

        private void Raise(uint flag) => base.WriteDoubleWord(Flags1, base.ReadDoubleWord(Flags1) | flag);

        private void After(uint microseconds, Action action) =>
            machine.ScheduleAction(TimeInterval.FromMicroseconds(microseconds), _ => action());

        private const long TxFifo = 0x200, FrameControl = 0x624, CspZ = 0x790, Flags1 = 0x830, Strobe = 0x838;
        private const uint StartProgram = 0xe1, RxOn = 0xe3, TxOn = 0xe9, FlushRx = 0xed, FlushTx = 0xee;
        private const uint RfOff = 0xef, RenodesRfOff = 0xdf;
        private const uint NoSymbolSearch = 0x0c, TxAckDone = 1 << 0, ProgramStopped = 1 << 4;
        private const uint AckLength = 5, PreambleBytes = 6;
        private const uint ByteMicroseconds = 32, CcaMicroseconds = 128, TurnaroundMicroseconds = 192;
        private readonly IMachine machine;
        private uint attemptsLeft, frameControl, length;
    }
}
