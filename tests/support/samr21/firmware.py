"""What the model needs to know of an ELF file."""

from pathlib import Path

from elftools.elf.elffile import ELFFile

from support.cortex import functions_among


class Firmware:
    def __init__(self, path):
        with Path(path).open("rb") as file:
            elf = ELFFile(file)
            segments = [each for each in elf.iter_segments("PT_LOAD") if each["p_filesz"]]
            self.segments = {segment["p_paddr"]: segment.data() for segment in segments}
            symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        self.end = max(address + len(data) for address, data in self.segments.items())
        self.symbols = {symbol.name: symbol["st_value"] for symbol in symbols}
        self.functions = functions_among(symbols)
        self.objects = [
            (symbol.name, symbol["st_value"], symbol["st_size"])
            for symbol in symbols
            if symbol["st_info"]["type"] == "STT_OBJECT"
        ]
