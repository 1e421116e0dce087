"""The lessons as pages, as students' notebooks and as the teacher's."""
