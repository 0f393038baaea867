using System;
using System.Diagnostics;
using System.Threading;

// Serves made-up orders on every core. The first line on stdin starts it, and each later one asks for the count.
sealed class Orders
{
    const int Batch = 256, OrderBytes = 128, Passes = 12, Layers = 12;
    static long served;

    // Keeps the orders on the heap, where escape analysis cannot remove them.
    readonly byte[][] recent = new byte[Batch][];
    ulong state = 1;

    static ulong Digest(byte[] order, ulong hash)
    {
        for (int pass = 0; pass < Passes; pass++)
            foreach (byte value in order)
                hash = (hash ^ value) * 0x100000001b3;
        return hash;
    }

    ulong Handle(int slot)
    {
        byte[] order = recent[slot] = new byte[OrderBytes];
        for (uint i = 0; i < order.Length; i++)
            order[i] = (byte)(state + i);
        return Digest(order, state);
    }

    ulong Route(uint layers, int slot) => layers == 0 ? Handle(slot) : ulong.RotateLeft(Route(layers - 1, slot), 7) + layers;

    void Serve()
    {
        while (true)
        {
            for (int slot = 0; slot < Batch; slot++)
                state = Route(Layers, slot);
            Interlocked.Add(ref served, Batch);
        }
    }

    static void Main()
    {
        Console.WriteLine("ready");
        Console.ReadLine();
        for (int i = 0; i < Environment.ProcessorCount; i++)
            new Thread(() => new Orders().Serve()) { IsBackground = true }.Start();
        var clock = Stopwatch.StartNew();
        while (Console.ReadLine() != null)
        {
            long count = Interlocked.Read(ref served), now = (long)clock.Elapsed.TotalNanoseconds;
            Console.WriteLine($"served {count} at {now} ns");
        }
    }
}
