/* Added to the CPU's linker script. layout.mk defines the symbols, as offsets in the flash. */

ASSERT(_rom_offset + _fw_rom_length <= _torpor_store_start,
       "torpor_flash: the room for the firmware overlaps the store")
ASSERT(_torpor_store_end <= _torpor_reserve_end,
       "torpor_flash: store and backlog are larger than SLOT_AUX_LEN")
ASSERT(_torpor_store_end <= _torpor_boot_configuration,
       "torpor_flash: store or backlog overlap the CC2538's boot configuration; leave SLOT_AUX_LEN unset")
