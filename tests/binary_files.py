"""The smallest workbooks, Word documents, PDFs and Parquet files that their readers accept."""

import io
import zipfile
from xml.sax.saxutils import escape

import pyarrow
import pyarrow.parquet

PICTURE = "q 500 0 0 600 50 100 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zip_of(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return content.getvalue()


def parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), content := io.BytesIO())
    return content.getvalue()


def word_document():
    return zip_of({"[Content_Types].xml": "<Types/>", "word/document.xml": "<document>Mira owns a kiln.</document>"})


def pdf(*pages, locked=False):
    """A page is a list of (x, y, size, text), or of drawing commands. An empty one gets a picture."""
    written = "BT /F {2} Tf {0} {1} Td ({3}) Tj ET"
    font = "/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type /Catalog /Pages 2 0 R>>", f"<</Type /Pages /Kids [{kids}] /Count {len(pages)}>>"]
    for page in pages:
        drawn = "\n".join(it if isinstance(it, str) else written.format(*it) for it in page) or PICTURE
        objects.append(f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {font} /Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
    lock = f"/Encrypt <</Filter /Standard /V 1 /R 2 /P -4 /O ({'o' * 32}) /U ({'u' * 32})>>" * locked
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R {lock}>>\n%%EOF".encode()


def workbook(sheets, merged=(), hidden=()):
    """`sheets` maps names to rows. `merged` are ranges such as "B2:B3"."""
    listed = links = ""
    parts = {}
    for number, (name, rows) in enumerate(sheets.items(), 1):
        state = "hidden" if name in hidden else "visible"
        listed += f'<sheet name="{name}" sheetId="{number}" state="{state}" r:id="s{number}"/>'
        links += f'<Relationship Id="s{number}" Type="{RELATIONSHIPS}/worksheet" Target="worksheets/{number}.xml"/>'
        cells = "".join(f"<row>{''.join(map(_cell, row))}</row>" for row in rows)
        ranges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
        parts[f"xl/worksheets/{number}.xml"] = (
            f"<worksheet><sheetData>{cells}</sheetData><mergeCells>{ranges}</mergeCells></worksheet>"
        )
    root = f'<Relationship Id="w" Type="{RELATIONSHIPS}/officeDocument" Target="xl/workbook.xml"/>'
    return zip_of(
        {
            "[Content_Types].xml": "<Types/>",
            "_rels/.rels": f"<Relationships>{root}</Relationships>",
            "xl/workbook.xml": f'<workbook xmlns:r="{RELATIONSHIPS}"><sheets>{listed}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
            **parts,
        }
    )


def _cell(value):
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f'<c t="b"><v>{value:d}</v></c>' if isinstance(value, bool) else f"<c><v>{value}</v></c>"
