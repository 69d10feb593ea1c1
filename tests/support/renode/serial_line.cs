// Renode hands a UART a whole line at once, which no firmware's buffers are made for.

using System;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.UART;
using Antmicro.Renode.Time;

namespace Antmicro.Renode.Peripherals.Torpor
{
    public class SerialLine : IUART
    {
        public SerialLine(IMachine machine, IUART uart)
        {
            this.machine = machine;
            this.uart = uart;
            uart.CharReceived += value => CharReceived?.Invoke(value);
        }

        public event Action<byte> CharReceived;

        public uint BaudRate => 115200;

        public Bits StopBits => Bits.One;

        public Parity ParityBit => Parity.None;

        public void Reset()
        {
        }

        public void WriteChar(byte value)
        {
            var now = machine.ElapsedVirtualTime.TimeElapsed;
            free = (free > now ? free : now) + TimeInterval.FromMicroseconds(10 * 1000000 / BaudRate);
            machine.ScheduleAction(free - now, _ => uart.WriteChar(value));
        }

        private readonly IMachine machine;
        private readonly IUART uart;
        private TimeInterval free;
    }
}
