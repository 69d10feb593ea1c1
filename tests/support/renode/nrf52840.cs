// What Renode's nRF52840 lacks for RIOT. Offsets and bits are those of Nordic's product specification.

using System;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.Memory;
using Antmicro.Renode.Peripherals.Timers;
using Antmicro.Renode.Peripherals.UART;
using Antmicro.Renode.Peripherals.Wireless;
using Antmicro.Renode.Peripherals.Wireless.IEEE802_15_4;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Torpor
{
    // Registers that keep what was written, and tasks, which are the first 256 bytes.
    public abstract class NRF52Block : IDoubleWordPeripheral, IKnownSize
    {
        public long Size => 0x1000;

        public virtual void Reset() => Array.Clear(registers, 0, registers.Length);

        public uint ReadDoubleWord(long offset) => this[offset];

        public virtual void WriteDoubleWord(long offset, uint value)
        {
            this[offset] = value;
            if(offset < Events)
            {
                Run(offset);
            }
        }

        protected virtual void Run(long task)
        {
        }

        protected uint this[long offset]
        {
            get => registers[offset / 4];
            set => registers[offset / 4] = value;
        }

        protected const long Events = 0x100;
        private readonly uint[] registers = new uint[0x400];
    }

    // Renode's UART lacks the shortcut that starts a new reception at the end of the last.
    public class NRF52Uart : NRF52840_UART, IUART
    {
        public NRF52Uart(IMachine machine) : base(machine, easyDMA: true)
        {
        }

        public new void WriteChar(byte value)
        {
            WriteDoubleWord(StartRx, 1);
            base.WriteChar(value);
        }

        private const long StartRx = 0x000;
    }

    // RIOT stops a timer with the task SHUTDOWN, which Renode's timer lacks.
    public class NRF52Timer : NRF52840_Timer, IDoubleWordPeripheral
    {
        public NRF52Timer(IMachine machine) : base(machine, numberOfEvents: 4)
        {
        }

        public new void WriteDoubleWord(long offset, uint value)
        {
            foreach(var register in offset == Shutdown ? new[] { Stop, Clear } : new[] { offset })
            {
                base.WriteDoubleWord(register, value);
            }
        }

        private const long Stop = 0x04, Clear = 0x0c, Shutdown = 0x10;
    }

    // The flash itself is plain memory, which takes any write.
    public class NRF52Flash : NRF52Block
    {
        public NRF52Flash(MappedMemory flash)
        {
            this.flash = flash;
            Reset();
        }

        public override void Reset()
        {
            base.Reset();
            this[Ready] = 1;
        }

        public override void WriteDoubleWord(long offset, uint value)
        {
            base.WriteDoubleWord(offset, value);
            if(offset == ErasePage && this[Config] == EraseEnabled)
            {
                flash.SetRange(value, PageSize, 0xff);
            }
        }

        private const long Ready = 0x400, Config = 0x504, ErasePage = 0x508;
        private const uint EraseEnabled = 2, PageSize = 0x1000;
        private readonly MappedMemory flash;
    }

    public class NRF52Thermometer : NRF52Block
    {
        public decimal Celsius { get; set; }

        protected override void Run(long task)
        {
            this[Result] = (uint)(int)(Celsius * 4);
            this[Events] = 1;
        }

        private const long Result = 0x508;
    }

    // Every sample is 3.0 V of a full scale of 3.6 V, in 12 bits.
    public class NRF52Converter : NRF52Block
    {
        public NRF52Converter(IMachine machine)
        {
            this.machine = machine;
        }

        protected override void Run(long task)
        {
            if(task == Sample)
            {
                machine.SystemBus.WriteWord(this[ResultPointer], 4096 * 30 / 36);
            }
            this[task == Stop ? Stopped : task == Calibrate ? Calibrated : Events + task] = 1;
        }

        private const long Sample = 0x04, Stop = 0x08, Calibrate = 0x0c;
        private const long Calibrated = 0x110, Stopped = 0x114, ResultPointer = 0x62c;
        private readonly IMachine machine;
    }

    // The IEEE 802.15.4 mode on a clear channel. Renode's own radio speaks only Bluetooth.
    public class NRF52Radio : NRF52Block, IRadio
    {
        public NRF52Radio(IMachine machine)
        {
            this.machine = machine;
        }

        public event Action<IRadio, byte[]> FrameSent;

        public GPIO IRQ { get; } = new GPIO();

        public int Channel
        {
            get => (int)this[Frequency] / 5 + 10;
            set => throw new InvalidOperationException("the firmware chooses the channel");
        }

        public bool Listening => this[State] == Rx;

        public override void Reset()
        {
            base.Reset();
            IRQ.Unset();
        }

        public override void WriteDoubleWord(long offset, uint value)
        {
            if(offset == Power && value == 0)
            {
                Reset();
            }
            base.WriteDoubleWord(offset, offset == EnableInterrupts ? this[offset] | value : value);
            UpdateInterrupt();
        }

        public void ReceiveFrame(byte[] frame, IRadio sender)
        {
            // Renode's CC2538 acknowledges at once, before this end can have turned around.
            var microseconds = frame.Length == AckLength && sender is CC2538RF ? TurnaroundMicroseconds : 0;
            machine.ScheduleAction(TimeInterval.FromMicroseconds(microseconds), _ =>
            {
                if(Listening)
                {
                    machine.SystemBus.WriteBytes(frame.Prepend((byte)frame.Length).ToArray(), this[Packet]);
                    this[CrcStatus] = 1;
                    Finish(RxIdle, End);
                }
            });
        }

        protected override void Run(long task)
        {
            if(task == TxEnable)
            {
                Transmit();
            }
            else if(task == RxEnable && (this[Shorts] & ReadyToCca) != 0)
            {
                Finish(RxIdle, CcaIdle);
            }
            else if(task == RxEnable || task == Start)
            {
                this[State] = Rx;
            }
            else if(task == Disable)
            {
                Finish(0, Disabled);
            }
        }

        private void Transmit()
        {
            var length = machine.SystemBus.ReadByte(this[Packet]);
            var frame = machine.SystemBus.ReadBytes(this[Packet] + 1, length - 2);
            this[State] = Tx;
            machine.ScheduleAction(TimeInterval.FromMicroseconds((length + PreambleBytes) * ByteMicroseconds), _ =>
            {
                if(this[State] == Tx)
                {
                    FrameSent?.Invoke(this, frame.Concat(Frame.CalculateCRC(frame)).ToArray());
                    Finish(TxIdle, End);
                }
            });
        }

        private void Finish(uint state, int happened)
        {
            this[State] = state;
            this[Events + 4 * happened] = 1;
            UpdateInterrupt();
        }

        private void UpdateInterrupt() => IRQ.Set(
            Enumerable.Range(0, 32).Any(bit => (this[EnableInterrupts] >> bit & this[Events + 4 * bit] & 1) != 0));

        private const long TxEnable = 0x00, RxEnable = 0x04, Start = 0x08, Disable = 0x10;
        private const long Shorts = 0x200, EnableInterrupts = 0x304, CrcStatus = 0x400, Packet = 0x504;
        private const long Frequency = 0x508, State = 0x550, Power = 0xffc;
        private const int End = 3, Disabled = 4, CcaIdle = 17;
        private const uint RxIdle = 2, Rx = 3, TxIdle = 10, Tx = 11, ReadyToCca = 1 << 11;
        private const uint AckLength = 5, PreambleBytes = 6, ByteMicroseconds = 32, TurnaroundMicroseconds = 192;
        private readonly IMachine machine;
    }
}
